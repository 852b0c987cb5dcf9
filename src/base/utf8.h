#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace accelscope {

/// One code point as UTF-8.
class Utf8 {
 public:
  explicit Utf8(std::uint32_t code)
      : size_(1U + (code >= 0x80 ? 1U : 0U) + (code >= 0x800 ? 1U : 0U) +
              (code >= 0x10000 ? 1U : 0U)) {
    constexpr std::array<std::uint32_t, 5> lead{0, 0, 0xc0, 0xe0, 0xf0};
    for (std::size_t index = size_ - 1; index != 0; --index, code >>= 6U) {
      bytes_[index] = static_cast<char>(0x80U | (code & 0x3fU));
    }
    bytes_[0] = static_cast<char>(lead[size_] | code);
  }

  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::size_t size_;
  std::array<char, 4> bytes_{};
};

}  // namespace accelscope
