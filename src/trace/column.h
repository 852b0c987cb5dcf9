#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/varint.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace accelscope::trace {

/// Builds what ByteReader reads.
class ByteWriter {
 public:
  void varint(std::uint64_t value) {
    reserve(max_varint_bytes);
    used_ = static_cast<std::size_t>(put_varint(buffer_.data() + used_, value) - buffer_.data());
  }

  void text(std::string_view text) {
    varint(text.size());
    reserve(text.size());
    used_ += text.copy(buffer_.data() + used_, text.size());
  }

  void clear() { used_ = 0; }
  [[nodiscard]] std::string_view bytes() const { return {buffer_.data(), used_}; }

 private:
  void reserve(std::size_t bytes) {
    if (buffer_.size() - used_ < bytes) [[unlikely]] {
      buffer_.resize(2 * (used_ + bytes));
    }
  }

  std::string buffer_;
  std::size_t used_ = 0;
};

enum class Effort : std::uint8_t {
  noise,  ///< Only some byte values are more common than others.
  quick,
  thorough,
};

/// A column is a length and one zstd frame. Like values compress better apart than mixed.
class ColumnCompressor {
 public:
  ColumnCompressor();
  void put(ByteWriter& out, std::string_view column, Effort effort);

  /// How many bytes the largest number has, then a column of each number's first byte, and so on.
  /// The high bytes are nearly all zero, and the low ones need no branch to find. No matches are
  /// looked for in the lowest `noisy_bytes`.
  template <class Number>
  void put_numbers(ByteWriter& out, std::span<const Number> numbers, unsigned noisy_bytes);

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
  std::string frame_;
  std::string plane_;
};

class ColumnDecompressor {
 public:
  ColumnDecompressor();
  /// A reader over `storage`. A frame that is bad, or expands beyond `limit`, fails `in`.
  ByteReader get(ByteReader& in, std::string& storage, std::size_t limit);

  template <class Number>
  void get_numbers(ByteReader& in, std::size_t count, std::vector<Number>& numbers);

 private:
  std::shared_ptr<ZSTD_DCtx_s> context_;
  std::string plane_;
};

}  // namespace accelscope::trace
