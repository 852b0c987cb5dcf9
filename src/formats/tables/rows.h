#pragma once

#include <concepts>
#include <forward_list>
#include <optional>
#include <string>

#include "base/text.h"
#include "formats/tables/writer.h"

namespace accelscope::formats::tables {

/// Takes rows of ordinary values, and keeps the first error for `commit`. Empty text is null.
class Rows {
 public:
  explicit Rows(std::unique_ptr<Writer> writer) : writer_(std::move(writer)) {}

  template <std::size_t index, class... Values>
  void add(const Values&... values) {
    static_assert(schema.at(index).width() == sizeof...(values));
    if (!written_) return;
    written_ = writer_->add(index, std::array{cell(values)...});
    escaped_.clear();
  }

  Result<> commit() {
    return written_.and_then([&] { return writer_->commit(); });
  }

 private:
  static Cell cell(double value) { return value; }
  static Cell cell(std::signed_integral auto value) { return std::int64_t{value}; }
  static Cell cell(std::unsigned_integral auto value) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(value, INT64_MAX));
  }

  Cell cell(std::string_view text) {
    if (text.empty()) return {};
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text;
    return std::string_view(escaped_.emplace_front(valid_utf8(text)));
  }

  template <class Value>
  Cell cell(const std::optional<Value>& value) {
    return value ? cell(*value) : Cell();
  }

  std::unique_ptr<Writer> writer_;
  Result<> written_;
  std::forward_list<std::string> escaped_;
};

template <class Value>
std::optional<Value> only_if(bool known, Value value) {
  return known ? std::optional(value) : std::nullopt;
}

/// For the numbers of which 0 means "unknown".
template <class Number>
std::optional<Number> nonzero(Number value) {
  return only_if(value != 0, value);
}

}  // namespace accelscope::formats::tables
