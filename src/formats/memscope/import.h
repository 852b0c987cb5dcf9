#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"
#include "trace/process.h"

namespace accelscope::formats::memscope {

/// The dumps in which one pid means one process: those of one run's devices, or else a single file.
using Run = std::vector<Path>;

/// The dumps at or below `input`, known by their content. Fails if one of them is unreadable.
Result<std::vector<Run>> find_dumps(const Path& input);

struct ImportListener {
  /// Called for each process in turn, once every row is known to be sound.
  std::function<void(trace::ProcessReader& process, std::uint64_t start_unix_ns)> process;
  /// How many bytes of the run's files have been read.
  std::function<void(std::uint64_t bytes)> progress;
};

/// What concerns the files, not one process.
struct ImportRemarks {
  std::vector<std::string> losses;
  std::vector<std::string> notes;
};

Result<ImportRemarks> import_run(const Run& run, const ImportListener& listener);

}  // namespace accelscope::formats::memscope
