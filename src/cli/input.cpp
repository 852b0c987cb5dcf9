#include "cli/input.h"

#include <algorithm>

#include "cli/analyse.h"
#include "cli/replay.h"
#include "cli/terminal.h"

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

}  // namespace

Result<Input> Input::open(const Path& path) {
  auto directory = trace::Directory::open(path);
  if (directory) return Input(path, std::move(*directory));
  auto dumps = memscope::find_dumps(path);
  if (!dumps) return fail(dumps.error());
  if (!dumps->empty()) return Input(path, std::move(*dumps));
  std::error_code error;
  if (!fs::exists(path, error) || fs::is_directory(path, error)) return fail(directory.error());
  if (!fs::is_regular_file(path, error)) {
    return fail("cannot read {}: it is not a regular file", path.string());
  }
  if (fs::is_empty(path, error)) return fail("{} is empty", path.string());
  return fail("{}. Nor is it an msMemScope dump, which has the columns ID, Event, Event Type, ...",
              directory.error().message);
}

Result<report::TraceSummary> Input::read(const memory::Options& options,
                                         formats::Exporter* exporter) {
  if (auto* directory = std::get_if<trace::Directory>(&content_)) {
    return analyse(*directory, options, exporter);
  }
  return read_dumps(path_, std::get<Dumps>(content_), options, exporter);
}

bool Input::includes(const Path& file) const {
  const auto* dumps = std::get_if<Dumps>(&content_);
  const auto is_file = [&](const Path& each) {
    std::error_code error;
    return fs::equivalent(each, file, error);
  };
  return dumps != nullptr && std::ranges::any_of(*dumps, [&](const memscope::Run& run) {
           return std::ranges::any_of(run, is_file);
         });
}

}  // namespace accelscope::cli
