#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace accelscope::formats::tables {

inline void append_varint(std::string& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  bytes += static_cast<char>(number);
}

/// One struct in Thrift's compact protocol, as far as Parquet's metadata needs it. Fields must be
/// added in rising order, less than 16 apart, and numbers must not be negative.
class Thrift {
 public:
  enum Kind : std::uint8_t { int32 = 5, int64 = 6, binary = 8, list = 9, structure = 12 };

  static std::string encode_number(std::uint64_t value) {
    std::string bytes;
    append_varint(bytes, value << 1U);
    return bytes;
  }

  static std::string encode_text(std::string_view value) {
    std::string bytes;
    append_varint(bytes, value.size());
    return bytes.append(value);
  }

  Thrift& add_int32(unsigned id, std::uint64_t value) {
    return add(id, int32, encode_number(value));
  }
  Thrift& add_int64(unsigned id, std::uint64_t value) {
    return add(id, int64, encode_number(value));
  }
  Thrift& add_text(unsigned id, std::string_view value) {
    return add(id, binary, encode_text(value));
  }
  Thrift& add_struct(unsigned id, const Thrift& value) {
    return add(id, structure, value.encode());
  }

  /// `elements` are encoded, one after the other.
  Thrift& add_list(unsigned id, Kind kind, std::size_t count, std::string_view elements) {
    constexpr std::size_t long_form = 15;
    std::string bytes(1, static_cast<char>(std::min(count, long_form) << 4U | kind));
    if (count >= long_form) append_varint(bytes, count);
    return add(id, list, bytes.append(elements));
  }

  [[nodiscard]] std::string encode() const { return fields_ + '\0'; }

 private:
  Thrift& add(unsigned id, Kind kind, std::string_view bytes) {
    fields_ += static_cast<char>((id - last_id_) << 4U | kind);
    fields_ += bytes;
    last_id_ = id;
    return *this;
  }

  std::string fields_;
  unsigned last_id_ = 0;
};

}  // namespace accelscope::formats::tables
