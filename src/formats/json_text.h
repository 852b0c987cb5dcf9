#pragma once

// JSON for outputs that are too large to be built as a tree. Text must be valid UTF-8.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace accelscope::formats {

using Scalar = std::variant<std::int64_t, double, std::string_view>;

/// One value, or a list of several.
struct Field {
  std::string_view key;
  std::vector<Scalar> values;
};

/// JSON has no number that is not finite, so such a one is written as text.
void append_json(std::string& json, const Scalar& value);
void append_json_list(std::string& json, std::span<const Scalar> values);
void append_json_object(std::string& json, std::span<const Field> fields);

}  // namespace accelscope::formats
