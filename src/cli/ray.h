#pragma once

// `report --ray`. This command starts python/ray_report.py, which runs `accelscope ray-task` on the
// nodes. All three talk in fields: a length in decimal, a newline, and that many bytes.

#include <string>
#include <vector>

#include "cli/gather.h"

namespace accelscope::cli {

inline constexpr std::string_view ray_task_name = "ray-task";

/// Like `gather`, for inputs that are paths on the nodes of the Ray cluster at `address`.
Result<Gathered> gather_with_ray(const std::string& address, const std::vector<std::string>& inputs,
                                 const memory::Options& options);

/// One node's part: a request on stdin, and the answer on stdout. Returns the exit status.
int ray_task_command();

}  // namespace accelscope::cli
