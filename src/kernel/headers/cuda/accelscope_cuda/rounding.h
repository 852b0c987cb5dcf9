/* Conversions between numbers, in each direction of rounding. */
#ifndef ACCELSCOPE_CUDA_ROUNDING_H
#define ACCELSCOPE_CUDA_ROUNDING_H

#include <accelscope_cuda/helpers.h>

#define ACCELSCOPE_ROUNDINGS(row) row(rn) row(rz) row(ru) row(rd)

namespace __accelscope {

/* What to add to the bits of the `nearest` number to get the one that `rounding` asks for. */
ACCELSCOPE_ANYWHERE int correction(double exact, double nearest, Rounding rounding) {
  const bool is_negative = __builtin_signbit(exact);
  if (rounding == Rounding::rn) return 0;
  if (rounding == (is_negative ? Rounding::rd : Rounding::ru)) {
    return __builtin_fabs(nearest) < __builtin_fabs(exact) ? 1 : 0;
  }
  return __builtin_fabs(nearest) > __builtin_fabs(exact) ? -1 : 0;
}

ACCELSCOPE_ANYWHERE float to_float(double exact, Rounding rounding) {
  const float nearest = (float)exact;
  return __builtin_bit_cast(
      float, __builtin_bit_cast(unsigned, nearest) + correction(exact, nearest, rounding));
}

/* Rounding *to odd* keeps in the last bit that something was lost. A second rounding, to a type
   with at least two bits fewer, then gives what a single one would have. */
ACCELSCOPE_ANYWHERE float to_odd_float(double exact) {
  const float cut = to_float(exact, Rounding::rz);
  return __builtin_bit_cast(float, __builtin_bit_cast(unsigned, cut) | (cut != exact ? 1U : 0U));
}

template <class Integer>
__host__ __device__ double to_odd_double(Integer value) {
  const bool fits = sizeof value < 8 || __builtin_fabs((double)value) < 0x1p53;
  return fits || (value & 0x7ff) == 0 ? (double)value : (double)((value & ~Integer(0x7ff)) | 0x800);
}

ACCELSCOPE_ANYWHERE double to_whole(double value, Rounding rounding) {
  if (rounding == Rounding::rn) return __builtin_rint(value);
  if (rounding == Rounding::rz) return __builtin_trunc(value);
  return rounding == Rounding::ru ? __builtin_ceil(value) : __builtin_floor(value);
}

/* It saturates. NaN gives 0, or the highest bit of 64. */
template <class Integer>
__host__ __device__ Integer to_integer(double value, Rounding rounding) {
  constexpr Integer highest_bit = Integer(1ULL << (8 * sizeof(Integer) - 1));
  constexpr Integer least = Integer(-1) < 0 ? highest_bit : 0;
  constexpr Integer greatest = Integer(~least);
  const double whole = to_whole(value, rounding);
  if (whole != whole) return sizeof(Integer) == 8 ? highest_bit : 0;
  if (whole <= (double)least) return least;
  return whole >= (double)greatest ? greatest : (Integer)whole;
}

}  // namespace __accelscope

#endif
