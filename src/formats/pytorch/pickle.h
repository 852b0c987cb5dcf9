#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace accelscope::formats::pytorch {

/// The plain data of a pickle: numbers, text, lists and dictionaries. There is no means here to
/// import, call or build anything else, and a pickle that asks for it is refused.
///
/// Values may be shared and may contain themselves, so whoever walks them must bound the walk.
class Pickle {
 public:
  /// Tuples and sets are lists, bytes are text, and booleans are numbers.
  enum class Kind : std::uint8_t { none, number, negative, other, text, list, dictionary };
  enum class Value : std::uint32_t { none };

  /// A dictionary's later keys are not looked at.
  static constexpr std::size_t most_keys = 256;

  /// Whether a file that starts so is a pickle of protocol 2 or later.
  static bool is_start(std::string_view bytes);

  /// `most_bytes` bounds the memory that its values may take.
  static Result<Pickle> parse(std::string bytes, std::uint64_t most_bytes);

  [[nodiscard]] Value root() const { return root_; }
  [[nodiscard]] std::size_t file_bytes() const { return bytes_.size(); }
  [[nodiscard]] bool has_trailer() const { return has_trailer_; }
  [[nodiscard]] Kind kind(Value value) const { return object(value).kind; }

  // For a value of another kind, these give nothing, or something empty.
  [[nodiscard]] std::optional<std::uint64_t> number(Value value) const;
  [[nodiscard]] std::string_view text(Value value) const;
  [[nodiscard]] std::span<const Value> items(Value list) const;
  [[nodiscard]] Value get(Value dictionary, std::string_view key) const;

 private:
  class Parser;

  struct Object {
    Kind kind = Kind::none;
    std::uint32_t length = 0;  ///< Of a text.
    /// A number, a text's offset in the file, or a place in `contents_`.
    std::uint64_t payload = 0;
  };

  [[nodiscard]] const Object& object(Value value) const {
    return objects_[static_cast<std::size_t>(value)];
  }

  std::string bytes_;
  std::deque<Object> objects_{1};
  /// A list's items, or a dictionary's keys and values in turn.
  std::deque<std::vector<Value>> contents_;
  Value root_ = Value::none;
  bool has_trailer_ = false;
};

}  // namespace accelscope::formats::pytorch
