#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace accelscope::cli {

/// The recorder library of the installation that this command belongs to.
Result<Path> find_recorder();

/// `inherited`, as NAME=VALUE entries, with what makes a program record into `trace`.
Result<std::vector<std::string>> traced_environment(std::vector<std::string> inherited,
                                                    const Path& recorder, const Path& trace);

}  // namespace accelscope::cli
