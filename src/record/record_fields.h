#pragma once

// A definition record is a list of numbers and texts.

#include <algorithm>
#include <string_view>
#include <type_traits>

#include "trace/raw_format.h"
#include "trace/varint.h"

namespace accelscope::record {

template <class Field>
constexpr bool is_text = std::is_convertible_v<Field, std::string_view>;

template <class Field>
std::size_t max_field_bytes(const Field& field) {
  if constexpr (is_text<Field>) {
    return trace::max_varint_bytes +
           std::min(std::string_view(field).size(), trace::max_text_bytes);
  } else {
    return trace::max_varint_bytes;
  }
}

template <class Field>
char* put_field(char* out, const Field& field) {
  if constexpr (is_text<Field>) {
    const std::string_view text(field);
    const std::size_t bytes = std::min(text.size(), trace::max_text_bytes);
    return std::copy_n(text.data(), bytes, trace::put_varint(out, bytes));
  } else {
    return trace::put_varint(out, static_cast<std::uint64_t>(field));
  }
}

template <class... Fields>
std::size_t max_record_bytes(const Fields&... fields) {
  return (max_field_bytes(fields) + ...);
}

template <class... Fields>
char* put_record(char* out, const Fields&... fields) {
  ((out = put_field(out, fields)), ...);
  return out;
}

}  // namespace accelscope::record
