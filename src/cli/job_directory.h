#pragma once

// A job directory holds one trace for each `run` of a job: for each node, rank or Ray worker.

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace accelscope::cli {

/// Whether a launcher has started this process as one of several, or `command` is one node's part
/// of a job, by its --nnodes.
bool is_one_of_several(const std::vector<std::string>& command);

/// A name that all the runs of one job agree on.
Path default_job_directory();

/// Makes a directory in `job` that no other run has, on this host or any other.
Result<Path> reserve_trace(const Path& job);

/// "out.json" becomes "out.NAME.json", where NAME is that of `trace`.
std::string output_of_trace(const std::string& output, const Path& trace);

/// The names of the traces in `path`, readable or not, with node2 before node10. None if it is no
/// job directory.
std::vector<std::string> traces_in(const Path& path);

/// Compares runs of digits as numbers.
bool is_naturally_before(std::string_view one, std::string_view other);

struct ListedInput {
  std::string path;
  std::size_t input = 0;  ///< Which of the command line's it came from.
  std::string name;       ///< In its job directory. Empty if the command line named it itself.
};

/// Puts a job directory's traces in its place, and leaves out what was named before.
std::vector<ListedInput> list_inputs(const std::vector<std::string>& inputs);

}  // namespace accelscope::cli
