#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "check/settings.h"

namespace accelscope::cli {

/// The recorder library of the installation that this command belongs to.
Result<Path> find_recorder();

/// `inherited`, as NAME=VALUE entries, with what makes a program record into `trace`.
Result<std::vector<std::string>> traced_environment(std::vector<std::string> inherited,
                                                    const Path& recorder, const Path& trace);

/// The result of `traced_environment`, with what makes the checkers run too.
Result<std::vector<std::string>> checked_environment(std::vector<std::string> traced,
                                                     const Path& recorder,
                                                     const check::Settings& settings);

}  // namespace accelscope::cli
