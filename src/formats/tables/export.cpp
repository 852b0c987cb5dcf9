#include "formats/tables/export.h"

#include <map>

#include "formats/tables/finding_rows.h"
#include "formats/tables/process_rows.h"
#include "formats/tables/serving_rows.h"
#include "memory/summary.h"
#include "trace/session.h"

namespace accelscope::formats::tables {
namespace {

/// What the `processes` table needs of one that has been replayed.
struct Replayed {
  trace::ProcessInfo info;
  std::uint64_t trace = 0;
  std::uint64_t start_unix_ns = 0;  ///< Of its trace.
  std::optional<std::uint64_t> teardown_time;
  std::uint64_t end_time = 0;

  [[nodiscard]] bool is(const trace::ProcessInfo& other) const {
    return info.pid == other.pid && info.start_time == other.start_time;
  }
};

std::string_view name_of(trace::Ending ending) {
  constexpr std::array<std::string_view, 4> names{"running", "exit", "exec", "killed"};
  return names.at(static_cast<std::size_t>(ending));
}

class TableExporter final : public Exporter {
 public:
  explicit TableExporter(std::unique_ptr<Writer> writer) : rows_(std::move(writer)) {}

  void begin_input(const std::vector<std::string>& own_paths) override {
    own_paths_ = own_paths;
    ++inputs_;
  }

  void begin_process(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                     memory::Ledger& ledger) override {
    replayed_.push_back({process.info, inputs_, start_unix_ns});
    process_.emplace(process, start_unix_ns, ledger, rows_, ids_);
  }

  void add(const trace::Event& event) override { process_->add(event); }

  void end_process() override {
    process_->finish(own_paths_);
    replayed_.back().teardown_time = process_->teardown_time();
    replayed_.back().end_time = process_->end_time();
    process_.reset();
  }

  void conclude(const Conclusions& conclusions) override {
    rows_.add<table("about")>(schema_version, "accelscope " ACCELSCOPE_VERSION,
                              conclusions.complete);
    for (const std::string& note : conclusions.notes) rows_.add<table("notes")>(note);
    std::uint64_t id = 0;
    for (const Conclusions::Input& input : conclusions.inputs) write_input(++id, input);
    id = 0;
    for (const Finding* finding : conclusions.findings)
      write_finding(rows_, ++id, *finding, finders_[finding]);
  }

  Result<> commit() override { return rows_.commit(); }

 private:
  void write_input(std::uint64_t id, const Conclusions::Input& input) {
    const trace::Session& session = *input.session;
    rows_.add<table("traces")>(id, input.path, session.program, session.host_name,
                               nonzero(session.start_unix_ns), session.exit_status, session.signal);
    TraceKeys keys{id};
    auto summary = input.processes.begin();
    for (; written_ < replayed_.size() && replayed_[written_].trace == id; ++written_) {
      const Replayed& process = replayed_[written_];
      keys.start_unix_ns = process.start_unix_ns;
      keys.process_by_pid[process.info.pid] = written_ + 1;
      if (summary != input.processes.end() && process.is((*summary)->info)) {
        write_process(process, **summary++);
      } else {
        write_process(process, {.info = process.info});
      }
    }
    if (input.serving != nullptr) write_serving(rows_, *input.serving, keys, last_request_);
  }

  void write_process(const Replayed& process, const memory::ProcessSummary& summary) {
    const trace::ProcessInfo& info = summary.info;
    const std::uint64_t id = written_ + 1;
    rows_.add<table("processes")>(id, process.trace, info.host_name, info.rank, info.local_rank,
                                  nonzero(info.pid), nonzero(info.parent_pid), info.name,
                                  process.start_unix_ns + info.start_time, process.teardown_time,
                                  process.end_time, name_of(info.ending), info.exit_status,
                                  summary.signal, summary.peak_bytes);
    for (const Finding& finding : summary.findings)
      finders_[&finding] = {id, process.start_unix_ns};
  }

  Rows rows_;
  Ids ids_;
  std::vector<std::string> own_paths_;
  std::uint64_t inputs_ = 0;
  std::optional<ProcessRows> process_;
  std::vector<Replayed> replayed_;
  std::size_t written_ = 0;
  std::uint64_t last_request_ = 0;
  std::map<const Finding*, Finder> finders_;
};

std::unique_ptr<Exporter> exporter_for(std::unique_ptr<Writer> writer) {
  return std::make_unique<TableExporter>(std::move(writer));
}

}  // namespace

Result<std::unique_ptr<Exporter>> export_sqlite(const ExportOptions& options) {
  return write_sqlite(options.output).map(exporter_for);
}

Result<std::unique_ptr<Exporter>> export_parquet(const ExportOptions& options) {
  return write_parquet(options.output).map(exporter_for);
}

}  // namespace accelscope::formats::tables
