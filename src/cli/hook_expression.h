#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"

namespace accelscope::cli {

/// How a hook reads a value out of a call, as in `len(kwargs['ids'])` or `batch | attr size`.
struct HookExpression {
  struct Step {
    std::string operation;  ///< attr, item, each, len, str, int, float or bool.
    std::variant<std::monostate, std::int64_t, std::string> operand;

    bool operator==(const Step&) const = default;
  };

  std::string root;  ///< A parameter, `this`, `args`, `kwargs` or `return`.
  std::vector<Step> steps;

  bool operator==(const HookExpression&) const = default;
};

Result<HookExpression> parse_hook_expression(std::string_view text);

/// Whether Python could take the byte for part of a name.
constexpr bool is_name_byte(char byte) {
  return byte == '_' || (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') ||
         (byte >= 'A' && byte <= 'Z') || static_cast<unsigned char>(byte) >= 0x80;
}

}  // namespace accelscope::cli
