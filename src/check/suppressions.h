#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "base/result.h"

namespace accelscope::check {

/// "scale", of "void ops::scale<float>(float*, int)".
std::string_view bare_kernel_name(std::string_view kernel);

/// One line of a suppressions file: `KIND KERNEL [FILE[:LINE]]`. All but LINE are shell patterns.
struct Suppression {
  std::string kind;
  std::string kernel;
  std::string file;  ///< Matches the end of a path. Empty for any place.
  std::uint32_t line = 0;

  /// `at` is any one frame of the finding's stack.
  [[nodiscard]] bool matches(FindingKind found, const std::string& in_kernel,
                             const std::string& at_file, std::uint32_t at_line) const;

  /// As `parse_suppressions` reads it.
  [[nodiscard]] std::string text() const;
};

/// An error starts with the number of the line.
Result<std::vector<Suppression>> parse_suppressions(std::string_view text);

}  // namespace accelscope::check
