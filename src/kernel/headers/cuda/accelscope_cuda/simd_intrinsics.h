/* Intrinsics that work on each of a word's two halves or four bytes. */
#ifndef ACCELSCOPE_CUDA_SIMD_INTRINSICS_H
#define ACCELSCOPE_CUDA_SIMD_INTRINSICS_H

#include <host_defines.h>

namespace __accelscope {

enum class Lanewise {
  add,
  subtract,
  saturated_add,
  saturated_subtract,
  distance,
  saturated_distance,
  average,
  half_sum,
  least,
  greatest,
  eq,
  ne,
  lt,
  le,
  gt,
  ge
};

/* `operation` is a constant once this is inlined. A comparison gives 1 or 0. */
ACCELSCOPE_ON_DEVICE int on_lane(Lanewise operation, int x, int y, int low, int high) {
  const auto saturated = [=](int value) { return value < low ? low : value > high ? high : value; };
  switch (operation) {
    case Lanewise::add:
      return x + y;
    case Lanewise::subtract:
      return x - y;
    case Lanewise::saturated_add:
      return saturated(x + y);
    case Lanewise::saturated_subtract:
      return saturated(x - y);
    case Lanewise::distance:
      return x < y ? y - x : x - y;
    case Lanewise::saturated_distance:
      return saturated(x < y ? y - x : x - y);
    case Lanewise::average:
      return (x + y + (x + y >= 0)) >> 1;
    case Lanewise::half_sum:
      return (x + y) >> 1;
    case Lanewise::least:
      return x < y ? x : y;
    case Lanewise::greatest:
      return x < y ? y : x;
    case Lanewise::eq:
      return x == y;
    case Lanewise::ne:
      return x != y;
    case Lanewise::lt:
      return x < y;
    case Lanewise::le:
      return x <= y;
    case Lanewise::gt:
      return x > y;
    case Lanewise::ge:
      break;
  }
  return x >= y;
}

ACCELSCOPE_ON_DEVICE unsigned on_lanes(Lanewise operation, int count, bool is_signed, unsigned a,
                                       unsigned b) {
  const int width = 32 / count;
  const int ones = (1 << width) - 1;
  const int bias = is_signed ? 1 << (width - 1) : 0;
  unsigned word = 0;
  for (int shift = 0; shift < 32; shift += width) {
    const int x = (int)((a >> shift & ones) ^ bias) - bias;
    const int y = (int)((b >> shift & ones) ^ bias) - bias;
    word |= (unsigned)(on_lane(operation, x, y, -bias, ones - bias) & ones) << shift;
  }
  return word;
}

ACCELSCOPE_ON_DEVICE unsigned sum_of_lanes(int count, unsigned word) {
  if (count == 4) word = (word & 0xff00ff) + (word >> 8 & 0xff00ff);
  return (word & 0xffff) + (word >> 16);
}

}  // namespace __accelscope

#define ACCELSCOPE_BINARY(name, ...) \
  ACCELSCOPE_ON_DEVICE unsigned name(unsigned a, unsigned b) { return __VA_ARGS__; }
#define ACCELSCOPE_LANEWISE(name, operation, count, is_signed)                                  \
  ACCELSCOPE_BINARY(__v##name##count, __accelscope::on_lanes(__accelscope::Lanewise::operation, \
                                                             count, is_signed, a, b))
#define ACCELSCOPE_COMPARISON(name, operation, count, is_signed) \
  ACCELSCOPE_LANEWISE(set##name, operation, count, is_signed)    \
  ACCELSCOPE_BINARY(__vcmp##name##count, __vset##name##count(a, b) * ((1U << 32 / count) - 1))
#define ACCELSCOPE_OF_SIGN(sign, count, is_signed)                        \
  ACCELSCOPE_LANEWISE(add##sign##s, saturated_add, count, is_signed)      \
  ACCELSCOPE_LANEWISE(sub##sign##s, saturated_subtract, count, is_signed) \
  ACCELSCOPE_LANEWISE(absdiff##sign, distance, count, is_signed)          \
  ACCELSCOPE_LANEWISE(avg##sign, average, count, is_signed)               \
  ACCELSCOPE_LANEWISE(min##sign, least, count, is_signed)                 \
  ACCELSCOPE_LANEWISE(max##sign, greatest, count, is_signed)              \
  ACCELSCOPE_COMPARISON(lt##sign, lt, count, is_signed)                   \
  ACCELSCOPE_COMPARISON(le##sign, le, count, is_signed)                   \
  ACCELSCOPE_COMPARISON(gt##sign, gt, count, is_signed)                   \
  ACCELSCOPE_COMPARISON(ge##sign, ge, count, is_signed)                   \
  ACCELSCOPE_BINARY(__vsad##sign##count,                                  \
                    __accelscope::sum_of_lanes(count, __vabsdiff##sign##count(a, b)))
#define ACCELSCOPE_FROM_ZERO(name, operation, count)                                     \
  ACCELSCOPE_ON_DEVICE unsigned __v##name##count(unsigned a) {                           \
    return __accelscope::on_lanes(__accelscope::Lanewise::operation, count, true, 0, a); \
  }
#define ACCELSCOPE_OF_COUNT(count)                       \
  ACCELSCOPE_OF_SIGN(s, count, true)                     \
  ACCELSCOPE_OF_SIGN(u, count, false)                    \
  ACCELSCOPE_LANEWISE(add, add, count, false)            \
  ACCELSCOPE_LANEWISE(sub, subtract, count, false)       \
  ACCELSCOPE_LANEWISE(haddu, half_sum, count, false)     \
  ACCELSCOPE_COMPARISON(eq, eq, count, false)            \
  ACCELSCOPE_COMPARISON(ne, ne, count, false)            \
  ACCELSCOPE_FROM_ZERO(abs, distance, count)             \
  ACCELSCOPE_FROM_ZERO(absss, saturated_distance, count) \
  ACCELSCOPE_FROM_ZERO(neg, subtract, count)             \
  ACCELSCOPE_FROM_ZERO(negss, saturated_subtract, count)
ACCELSCOPE_OF_COUNT(2)
ACCELSCOPE_OF_COUNT(4)

#undef ACCELSCOPE_OF_COUNT
#undef ACCELSCOPE_FROM_ZERO
#undef ACCELSCOPE_OF_SIGN
#undef ACCELSCOPE_COMPARISON
#undef ACCELSCOPE_LANEWISE
#undef ACCELSCOPE_BINARY

#endif
