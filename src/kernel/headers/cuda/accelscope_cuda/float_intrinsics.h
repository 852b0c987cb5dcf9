/* Intrinsics for float and double. The fast ones are as exact as the ordinary functions. */
#ifndef ACCELSCOPE_CUDA_FLOAT_INTRINSICS_H
#define ACCELSCOPE_CUDA_FLOAT_INTRINSICS_H

#include <accelscope_cuda/libm.h>
#include <accelscope_cuda/rounding.h>

#define ACCELSCOPE_FAST(name) \
  ACCELSCOPE_ON_DEVICE float __##name(float x) { return name(x); }
ACCELSCOPE_FAST(cosf)
ACCELSCOPE_FAST(exp10f)
ACCELSCOPE_FAST(expf)
ACCELSCOPE_FAST(log10f)
ACCELSCOPE_FAST(log2f)
ACCELSCOPE_FAST(logf)
ACCELSCOPE_FAST(sinf)
ACCELSCOPE_FAST(tanf)
ACCELSCOPE_FAST(tanhf)
#undef ACCELSCOPE_FAST

/* As CUDA defines it, so a negative base gives NaN. */
ACCELSCOPE_ON_DEVICE float __powf(float x, float y) { return exp2(y * log2((double)x)); }
ACCELSCOPE_ON_DEVICE void __sincosf(float x, float* sine, float* cosine) {
  sincosf(x, sine, cosine);
}
ACCELSCOPE_ON_DEVICE float __fdividef(float x, float y) {
  return fabsf(y) > 0x1p126F ? x * (1 / y * 0) : x / y;
}
ACCELSCOPE_ON_DEVICE float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }
ACCELSCOPE_ON_DEVICE float __frsqrt_rn(float x) { return 1 / sqrt((double)x); }

#define ACCELSCOPE_SAME_BITS(To, name, From) \
  ACCELSCOPE_ON_DEVICE To name(From value) { return __builtin_bit_cast(To, value); }
ACCELSCOPE_SAME_BITS(int, __float_as_int, float)
ACCELSCOPE_SAME_BITS(unsigned, __float_as_uint, float)
ACCELSCOPE_SAME_BITS(float, __int_as_float, int)
ACCELSCOPE_SAME_BITS(float, __uint_as_float, unsigned)
ACCELSCOPE_SAME_BITS(long long, __double_as_longlong, double)
ACCELSCOPE_SAME_BITS(double, __longlong_as_double, long long)
#undef ACCELSCOPE_SAME_BITS

ACCELSCOPE_ON_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
ACCELSCOPE_ON_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
ACCELSCOPE_ON_DEVICE double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | (unsigned)low);
}
ACCELSCOPE_ON_DEVICE double __int2double_rn(int value) { return value; }
ACCELSCOPE_ON_DEVICE double __uint2double_rn(unsigned value) { return value; }

/* `nearest` is the expression for the usual rounding, which needs no call. */
#define ACCELSCOPE_ROUNDED(Real, mode, operation, nearest, ...)                                   \
  {                                                                                               \
    _Pragma("clang fp contract(off)") using namespace __accelscope;                               \
    return Rounding::mode == Rounding::rn                                                         \
               ? nearest                                                                          \
               : __accelscope_rounded_##Real(Arithmetic::operation, Rounding::mode, __VA_ARGS__); \
  }
#define ACCELSCOPE_ARITHMETIC(Real, prefix, fused_name, mode)                                      \
  ACCELSCOPE_ON_DEVICE Real prefix##add_##mode(Real x, Real y)                                     \
      ACCELSCOPE_ROUNDED(Real, mode, add, x + y, x, y, 0)                                          \
          ACCELSCOPE_ON_DEVICE Real prefix##sub_##mode(Real x, Real y)                             \
              ACCELSCOPE_ROUNDED(Real, mode, add, x - y, x, -y, 0)                                 \
                  ACCELSCOPE_ON_DEVICE Real prefix##mul_##mode(Real x, Real y) ACCELSCOPE_ROUNDED( \
                      Real, mode, multiply, (x * y), x, y, 0)                                      \
                      ACCELSCOPE_ON_DEVICE Real prefix##div_##mode(Real x, Real y)                 \
                          ACCELSCOPE_ROUNDED(Real, mode, divide, x / y, x, y, 0)                   \
                              ACCELSCOPE_ON_DEVICE Real prefix##rcp_##mode(Real x)                 \
                                  ACCELSCOPE_ROUNDED(Real, mode, divide, 1 / x, 1, x, 0)           \
                                      ACCELSCOPE_ON_DEVICE Real prefix##sqrt_##mode(Real x)        \
                                          ACCELSCOPE_ROUNDED(Real, mode, square_root, sqrt(x), x,  \
                                                             0, 0)                                 \
                                              ACCELSCOPE_ON_DEVICE Real __##fused_name##_##mode(   \
                                                  Real x, Real y, Real z)                          \
                                                  ACCELSCOPE_ROUNDED(Real, mode, fused,            \
                                                                     fused_name(x, y, z), x, y, z)

#define ACCELSCOPE_CONVERSIONS(Integer, name, mode)                                     \
  ACCELSCOPE_ON_DEVICE Integer __float2##name##_##mode(float x) {                       \
    return __accelscope::to_integer<Integer>(x, __accelscope::Rounding::mode);          \
  }                                                                                     \
  ACCELSCOPE_ON_DEVICE Integer __double2##name##_##mode(double x) {                     \
    return x != x ? (Integer)1 << (8 * sizeof(Integer) - 1)                             \
                  : __accelscope::to_integer<Integer>(x, __accelscope::Rounding::mode); \
  }                                                                                     \
  ACCELSCOPE_ON_DEVICE float __##name##2float_##mode(Integer value) {                   \
    return __double2float_##mode(__accelscope::to_odd_double(value));                   \
  }
/* Each half of the integer is exact as a double. */
#define ACCELSCOPE_TO_DOUBLE(Integer, name, mode)                       \
  ACCELSCOPE_ON_DEVICE double __##name##2double_##mode(Integer value) { \
    return __dadd_##mode(value - (unsigned)value, (unsigned)value);     \
  }

#define ACCELSCOPE_IN_MODE(mode)                                    \
  ACCELSCOPE_ARITHMETIC(float, __f, fmaf, mode)                     \
  ACCELSCOPE_ARITHMETIC(double, __d, fma, mode)                     \
  ACCELSCOPE_ON_DEVICE float __double2float_##mode(double x) {      \
    return __accelscope::to_float(x, __accelscope::Rounding::mode); \
  }                                                                 \
  ACCELSCOPE_CONVERSIONS(int, int, mode)                            \
  ACCELSCOPE_CONVERSIONS(unsigned, uint, mode)                      \
  ACCELSCOPE_CONVERSIONS(long long, ll, mode)                       \
  ACCELSCOPE_CONVERSIONS(unsigned long long, ull, mode)             \
  ACCELSCOPE_TO_DOUBLE(long long, ll, mode)                         \
  ACCELSCOPE_TO_DOUBLE(unsigned long long, ull, mode)
ACCELSCOPE_ROUNDINGS(ACCELSCOPE_IN_MODE)

#undef ACCELSCOPE_IN_MODE
#undef ACCELSCOPE_TO_DOUBLE
#undef ACCELSCOPE_CONVERSIONS
#undef ACCELSCOPE_ARITHMETIC
#undef ACCELSCOPE_ROUNDED

#endif
