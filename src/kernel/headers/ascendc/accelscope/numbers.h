// `half` and `bfloat16_t`, for the host and the device.
#pragma once

#include <stdint.h>

using half = _Float16;

struct bfloat16_t {
  bfloat16_t() = default;
  constexpr bfloat16_t(float value) : bits(rounded(__builtin_bit_cast(uint32_t, value))) {}
  constexpr operator float() const { return __builtin_bit_cast(float, uint32_t{bits} << 16); }

  uint16_t bits;

 private:
  static constexpr uint16_t rounded(uint32_t wide) {
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
    return static_cast<uint16_t>((is_nan ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1)) >>
                                 16);
  }
};
