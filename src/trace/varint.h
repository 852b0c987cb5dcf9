#pragma once

#include <cstdint>
#include <string_view>

namespace accelscope::trace {

inline constexpr std::size_t max_varint_bytes = 10;

/// Unsigned LEB128. Returns the end of what it wrote.
inline char* put_varint(char* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) *out++ = static_cast<char>(value | 0x80U);
  *out++ = static_cast<char>(value);
  return out;
}

/// Makes a wrapped difference small whichever its sign.
constexpr std::uint64_t zigzag(std::uint64_t difference) {
  return (difference << 1U) ^ (0 - (difference >> 63U));
}

constexpr std::uint64_t unzigzag(std::uint64_t coded) { return (coded >> 1U) ^ (0 - (coded & 1U)); }

/// Reads untrusted bytes. After the first bad read it is at its end and yields zeros, so a caller
/// checks `failed` once per record.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : at_(bytes.begin()), end_(bytes.end()) {}

  [[nodiscard]] bool done() const { return at_ == end_; }
  [[nodiscard]] bool failed() const { return failed_; }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; at_ != end_ && shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(*at_++);
      value |= static_cast<std::uint64_t>(byte & 0x7fU) << shift;
      if (byte < 0x80) return value;
    }
    return reject();
  }

  /// A varint that must be less than `limit`.
  template <class Number>
  Number below(std::uint64_t limit) {
    const std::uint64_t value = varint();
    return static_cast<Number>(value < limit ? value : reject());
  }

  template <class Number = std::uint32_t>
  Number varint32() {
    return below<Number>(std::uint64_t{1} << 32U);
  }

  /// A length, then that many bytes.
  std::string_view text() {
    const std::uint64_t bytes = varint();
    if (bytes > static_cast<std::uint64_t>(end_ - at_)) {
      reject();
      return {};
    }
    at_ += bytes;
    return {at_ - bytes, bytes};
  }

  std::uint64_t reject() {
    failed_ = true;
    at_ = end_;
    return 0;
  }

 private:
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  bool failed_ = false;
};

}  // namespace accelscope::trace
