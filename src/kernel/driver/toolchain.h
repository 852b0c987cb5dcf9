#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace accelscope::kernel {

using Words = std::vector<std::string>;

/// Clang, and the parts of this installation that `cc` gives it.
struct Toolchain {
  Path clang;
  Path pass;
  Path runtime;
  Path headers;

  /// `directory` is the recorder's. The error says what to install.
  static Result<Toolchain> find(const Path& directory);
};

/// Runs a command to its end, with more NAME=VALUE `variables`. False if it failed, and said why.
Result<bool> run_tool(Words command, Words variables, bool is_verbose);

}  // namespace accelscope::kernel
