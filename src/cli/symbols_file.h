#pragma once

// The hooks of `run --symbols`. They are checked here, before the program starts, and reach the
// Python hook engine as JSON in the program's environment.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "cli/hook_expression.h"

namespace accelscope::cli {

inline constexpr std::string_view symbols_variable = "ACCELSCOPE_SYMBOLS";

struct DeclaredHook {
  std::string origin;  ///< FILE:LINE
  std::string symbol;
  std::string name;  ///< This and the texts below are empty if the file leaves them out.
  std::string domain;
  std::string min_version;
  std::string max_version;
  std::string handler;
  std::vector<std::pair<std::string, HookExpression>> attributes;
};

/// `file` is only for messages.
Result<std::vector<DeclaredHook>> parse_symbols(std::string_view yaml, std::string_view file);

Result<std::vector<DeclaredHook>> read_symbols(const std::vector<std::string>& files);

/// The value of `symbols_variable`. Empty if there are no hooks.
Result<std::string> encode_symbols(const std::vector<DeclaredHook>& hooks);

}  // namespace accelscope::cli
