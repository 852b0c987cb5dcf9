#include "cli/replay.h"
#include "cli/source.h"
#include "cli/terminal.h"
#include "formats/msserviceprofiler/import.h"

namespace accelscope::cli {
namespace {

namespace msserviceprofiler = formats::msserviceprofiler;

class DatabaseSource final : public Source {
 public:
  DatabaseSource(Path path, std::vector<Path> databases)
      : path_(std::move(path)), databases_(std::move(databases)) {}

  Result<report::TraceSummary> read(const memory::Options& options,
                                    formats::Exporter* exporter) override {
    // No option of ours could have recorded more, so the report must not suggest one.
    report::TraceSummary summary{.path = path_, .session = {.host = trace::HostMode::all}};
    std::vector<ProcessResult> results;
    Progress progress(databases_.size());
    const auto add_process = [&](trace::ProcessReader& reader, std::uint64_t start_unix_ns) {
      progress.show("reading the databases", results.size());
      summary.session.start_unix_ns = start_unix_ns;
      Replay replay(reader, options, start_unix_ns, exporter);
      for (auto events = reader.next(); !events.empty(); events = reader.next())
        replay.apply(events);
      results.push_back(replay.conclude(summary.session));
    };
    auto [losses, notes] = msserviceprofiler::import_databases(databases_, add_process);
    if (results.empty() && !losses.empty()) return fail("{}", losses.front());
    if (results.empty())
      return fail("{} is from msServiceProfiler, but has no events", path_.string());
    summary.losses = std::move(losses);
    summary.notes = std::move(notes);
    join(std::move(results), summary);
    return summary;
  }

  [[nodiscard]] std::vector<Path> files() const override {
    std::vector<Path> all;
    for (const Path& database : databases_) {
      for (const char* suffix : {"", "-wal", "-shm"}) all.emplace_back(database.string() + suffix);
    }
    return all;
  }

 private:
  Path path_;
  std::vector<Path> databases_;
};

}  // namespace

OpenedSource open_msserviceprofiler(const Path& path) {
  std::vector<Path> databases = msserviceprofiler::find_databases(path);
  if (databases.empty()) return nullptr;
  return std::make_unique<DatabaseSource>(path, std::move(databases));
}

}  // namespace accelscope::cli
