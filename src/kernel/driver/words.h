#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace accelscope::kernel {

/// The parts between any of the `separators`, without empty ones. Double quotes keep a part whole,
/// and a backslash makes the next character an ordinary one.
inline std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts(1);
  bool is_quoted = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] == '\\' && index + 1 < text.size()) {
      parts.back() += text[++index];
    } else if (text[index] == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted || separators.find(text[index]) == std::string_view::npos) {
      parts.back() += text[index];
    } else {
      parts.emplace_back();
    }
  }
  std::erase(parts, "");
  return parts;
}

}  // namespace accelscope::kernel
