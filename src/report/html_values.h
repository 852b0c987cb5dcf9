#pragma once

// The page's own JSON is mostly long lists of numbers, so it is written as text, with no tree.

#include <fmt/core.h>

#include <string>

#include "base/text.h"
#include "formats/json_text.h"

namespace accelscope::report {

inline std::string json_string(std::string_view text) {
  std::string json;
  formats::append_json(json, valid_utf8(text));
  return json;
}

inline double in_milliseconds(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e6;
}

/// `convert` gives a number, or JSON.
template <class Range, class Convert>
std::string json_list(const Range& values, Convert convert) {
  std::string json = "[";
  for (const auto& value : values) {
    fmt::format_to(std::back_inserter(json), "{}{}", json.size() == 1 ? "" : ",", convert(value));
  }
  return json + "]";
}

}  // namespace accelscope::report
