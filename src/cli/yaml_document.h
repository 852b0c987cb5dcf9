#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace accelscope::cli {

/// Scalars stay text, so that `0.10` is not `0.1`. Null is the empty text.
struct YamlNode {  // NOLINT(misc-no-recursion): parse_yaml limits the depth.
  enum class Kind : std::uint8_t { text, list, map };

  Kind kind = Kind::text;
  std::size_t line = 1;
  std::string text;
  std::vector<YamlNode> keys;   ///< Of a map: each is text, and no two are alike.
  std::vector<YamlNode> items;  ///< Of a list, or the values of a map's keys.
};

/// Reads a small file of one document. Errors start with `file` and the line.
Result<YamlNode> parse_yaml(std::string_view yaml, std::string_view file);

}  // namespace accelscope::cli
