#include "formats/json_text.h"

#include <fmt/core.h>

#include <cmath>
#include <iterator>

namespace accelscope::formats {
namespace {

void append_text(std::string& json, std::string_view text) {
  json += '"';
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < 0x20) {
      json += fmt::format("\\u{:04x}", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter;
  }
  json += '"';
}

}  // namespace

void append_json(std::string& json, const Scalar& value) {
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    append_text(json, *text);
  } else if (const auto* real = std::get_if<double>(&value)) {
    const char* quote = std::isfinite(*real) ? "" : "\"";
    fmt::format_to(std::back_inserter(json), "{0}{1}{0}", quote, *real);
  } else {
    json += std::to_string(std::get<std::int64_t>(value));
  }
}

void append_json_list(std::string& json, std::span<const Scalar> values) {
  json += '[';
  for (const Scalar& value : values) {
    if (&value != values.data()) json += ',';
    append_json(json, value);
  }
  json += ']';
}

void append_json_object(std::string& json, std::span<const Field> fields) {
  json += '{';
  for (const Field& field : fields) {
    if (&field != fields.data()) json += ',';
    append_text(json, field.key);
    json += ':';
    if (field.values.size() == 1) {
      append_json(json, field.values.front());
    } else {
      append_json_list(json, field.values);
    }
  }
  json += '}';
}

}  // namespace accelscope::formats
