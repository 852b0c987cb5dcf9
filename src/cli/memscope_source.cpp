#include <algorithm>

#include "cli/replay.h"
#include "cli/source.h"
#include "cli/terminal.h"
#include "formats/memscope/import.h"

namespace accelscope::cli {
namespace {

namespace fs = std::filesystem;
namespace memscope = formats::memscope;

std::uint64_t size_of(const memscope::Run& run) {
  std::uint64_t total = 0;
  for (const Path& file : run) {
    std::error_code error;
    const std::uintmax_t bytes = fs::file_size(file, error);
    if (!error) total += bytes;
  }
  return total;
}

/// Without an owner, the runtime's blocks look like the program's.
void note_ownerless_leaks(memory::ProcessSummary& process) {
  const auto is_ownerless_leak = [](const Finding& finding) {
    return finding.kind == FindingKind::leak && finding.pool.starts_with("ascend") &&
           finding.origin.label.owner.empty();
  };
  if (std::ranges::none_of(process.findings, is_ownerless_leak)) return;
  process.info.notes.emplace_back(
      "the dump names no owners, so blocks that the runtime keeps count as leaks too; record with "
      "msmemscope --analysis=decompose to tell them apart");
}

Result<report::TraceSummary> read_dumps(const Path& path, const std::vector<memscope::Run>& runs,
                                        const memory::Options& options,
                                        formats::Exporter* exporter) {
  // No option of ours could have recorded more, so the report must not suggest one.
  report::TraceSummary summary{.path = path, .session = {.host = trace::HostMode::all}};
  std::vector<ProcessResult> results;
  const auto add_process = [&](trace::ProcessReader& reader, std::uint64_t start_unix_ns) {
    Replay replay(reader, options, start_unix_ns, exporter);
    for (auto events = reader.next(); !events.empty(); events = reader.next()) replay.apply(events);
    memory::ProcessSummary& process =
        results.emplace_back(replay.conclude(summary.session)).summary;
    process.is_command = true;  // A dump does not say who started whom.
    // Pools are numbered as the file first names them, and a spreadsheet may have sorted its rows.
    std::ranges::sort(process.pools, {}, [](const memory::PoolSummary& pool) {
      return std::tie(pool.device, pool.name);
    });
    note_ownerless_leaks(process);
  };
  for (const memscope::Run& run : runs) {
    Progress progress(size_of(run));
    const auto show = [&](std::uint64_t bytes) { progress.show("reading the dump", bytes); };
    const auto remarks = memscope::import_run(run, {add_process, show});
    if (!remarks) return fail(remarks.error());
    std::ranges::copy(remarks->losses, std::back_inserter(summary.losses));
    std::ranges::copy(remarks->notes, std::back_inserter(summary.notes));
  }
  join(std::move(results), summary);
  if (summary.processes.empty()) {
    return fail("{} has the header of an msMemScope dump, but no events", path.string());
  }
  return summary;
}

class DumpSource final : public Source {
 public:
  DumpSource(Path path, std::vector<memscope::Run> runs)
      : path_(std::move(path)), runs_(std::move(runs)) {}

  Result<report::TraceSummary> read(const memory::Options& options,
                                    formats::Exporter* exporter) override {
    return read_dumps(path_, runs_, options, exporter);
  }

  [[nodiscard]] std::vector<Path> files() const override {
    std::vector<Path> all;
    for (const memscope::Run& run : runs_) all.insert(all.end(), run.begin(), run.end());
    return all;
  }

 private:
  Path path_;
  std::vector<memscope::Run> runs_;
};

}  // namespace

OpenedSource open_memscope(const Path& path) {
  auto runs = memscope::find_dumps(path);
  if (!runs) return fail(runs.error());
  if (runs->empty()) return nullptr;
  return std::make_unique<DumpSource>(path, std::move(*runs));
}

}  // namespace accelscope::cli
