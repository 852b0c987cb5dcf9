/* The C math library for kernels. The host's libm computes it. The overloads for float that
   <cmath> defines are constexpr, so kernels may call them as they are. */
#ifndef ACCELSCOPE_CUDA_LIBM_H
#define ACCELSCOPE_CUDA_LIBM_H

#include <host_defines.h>

#define ACCELSCOPE_OF_ONE(Result, Real, name) \
  ACCELSCOPE_ON_DEVICE Result name(Real x) { return __builtin_##name(x); }
#define ACCELSCOPE_OF_TWO(Real, name, Second) \
  ACCELSCOPE_ON_DEVICE Real name(Real x, Second y) { return __builtin_##name(x, y); }
#define ACCELSCOPE_UNARY(name) \
  ACCELSCOPE_OF_ONE(double, double, name) ACCELSCOPE_OF_ONE(float, float, name##f)
#define ACCELSCOPE_BINARY(name) \
  ACCELSCOPE_OF_TWO(double, name, double) ACCELSCOPE_OF_TWO(float, name##f, float)
#define ACCELSCOPE_SCALING(name, Exponent) \
  ACCELSCOPE_OF_TWO(double, name, Exponent) ACCELSCOPE_OF_TWO(float, name##f, Exponent)
#define ACCELSCOPE_TO_INTEGER(Integer, name, rounding)                         \
  ACCELSCOPE_ON_DEVICE Integer name(double x) { return (Integer)rounding(x); } \
  ACCELSCOPE_ON_DEVICE Integer name##f(float x) { return (Integer)rounding##f(x); }
/* Clang has no builtins for these. */
#define ACCELSCOPE_BESSEL(name, parameters, ...)                                           \
  __device__ double __accelscope_##name parameters ACCELSCOPE_LIBM(name);                  \
  ACCELSCOPE_ON_DEVICE double name parameters { return __accelscope_##name(__VA_ARGS__); } \
  ACCELSCOPE_ON_DEVICE float name##f parameters { return __accelscope_##name(__VA_ARGS__); }

ACCELSCOPE_UNARY(acos)
ACCELSCOPE_UNARY(acosh)
ACCELSCOPE_UNARY(asin)
ACCELSCOPE_UNARY(asinh)
ACCELSCOPE_UNARY(atan)
ACCELSCOPE_UNARY(atanh)
ACCELSCOPE_UNARY(cbrt)
ACCELSCOPE_UNARY(ceil)
ACCELSCOPE_UNARY(cos)
ACCELSCOPE_UNARY(cosh)
ACCELSCOPE_UNARY(erf)
ACCELSCOPE_UNARY(erfc)
ACCELSCOPE_UNARY(exp)
ACCELSCOPE_UNARY(exp2)
ACCELSCOPE_UNARY(exp10)
ACCELSCOPE_UNARY(expm1)
ACCELSCOPE_UNARY(fabs)
ACCELSCOPE_UNARY(floor)
ACCELSCOPE_UNARY(lgamma)
ACCELSCOPE_UNARY(log)
ACCELSCOPE_UNARY(log10)
ACCELSCOPE_UNARY(log1p)
ACCELSCOPE_UNARY(log2)
ACCELSCOPE_UNARY(logb)
ACCELSCOPE_UNARY(nearbyint)
ACCELSCOPE_UNARY(rint)
ACCELSCOPE_UNARY(round)
ACCELSCOPE_UNARY(sin)
ACCELSCOPE_UNARY(sinh)
ACCELSCOPE_UNARY(sqrt)
ACCELSCOPE_UNARY(tan)
ACCELSCOPE_UNARY(tanh)
ACCELSCOPE_UNARY(tgamma)
ACCELSCOPE_UNARY(trunc)
ACCELSCOPE_BINARY(atan2)
ACCELSCOPE_BINARY(copysign)
ACCELSCOPE_BINARY(fdim)
ACCELSCOPE_BINARY(fmax)
ACCELSCOPE_BINARY(fmin)
ACCELSCOPE_BINARY(fmod)
ACCELSCOPE_BINARY(hypot)
ACCELSCOPE_BINARY(nextafter)
ACCELSCOPE_BINARY(pow)
ACCELSCOPE_BINARY(remainder)
ACCELSCOPE_SCALING(ldexp, int)
ACCELSCOPE_SCALING(scalbn, int)
ACCELSCOPE_SCALING(scalbln, long)
ACCELSCOPE_OF_ONE(int, double, ilogb)
ACCELSCOPE_OF_ONE(int, float, ilogbf)
ACCELSCOPE_TO_INTEGER(long, lrint, rint)
ACCELSCOPE_TO_INTEGER(long, lround, round)
ACCELSCOPE_TO_INTEGER(long long, llrint, rint)
ACCELSCOPE_TO_INTEGER(long long, llround, round)
ACCELSCOPE_BESSEL(j0, (double x), x)
ACCELSCOPE_BESSEL(j1, (double x), x)
ACCELSCOPE_BESSEL(jn, (int order, double x), order, x)
ACCELSCOPE_BESSEL(y0, (double x), x)
ACCELSCOPE_BESSEL(y1, (double x), x)
ACCELSCOPE_BESSEL(yn, (int order, double x), order, x)

ACCELSCOPE_ON_DEVICE double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
ACCELSCOPE_ON_DEVICE float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
ACCELSCOPE_ON_DEVICE double nan(const char*) { return __builtin_nan(""); }
ACCELSCOPE_ON_DEVICE float nanf(const char*) { return __builtin_nanf(""); }

ACCELSCOPE_ON_DEVICE int abs(int x) { return x < 0 ? 0U - x : x; }
ACCELSCOPE_ON_DEVICE long labs(long x) { return x < 0 ? 0UL - x : x; }
ACCELSCOPE_ON_DEVICE long long llabs(long long x) { return labs(x); }
ACCELSCOPE_ON_DEVICE long abs(long x) { return labs(x); }
ACCELSCOPE_ON_DEVICE long long abs(long long x) { return labs(x); }

/* Those that store through a pointer do so here, where the store is checked. */
#define ACCELSCOPE_WITH_RESULTS(Real, suffix)                                  \
  ACCELSCOPE_ON_DEVICE Real frexp##suffix(Real x, int* exponent) {             \
    const int power = x == 0 || !__builtin_isfinite(x) ? 0 : ilogb(x) + 1;     \
    *exponent = power;                                                         \
    return scalbn(x, -power);                                                  \
  }                                                                            \
  ACCELSCOPE_ON_DEVICE Real modf##suffix(Real x, Real* whole) {                \
    *whole = trunc(x);                                                         \
    return copysign(__builtin_isinf(x) ? 0 : x - trunc(x), x);                 \
  }                                                                            \
  ACCELSCOPE_ON_DEVICE Real remquo##suffix(Real x, Real y, int* quotient) {    \
    const double reduced = fmod(x, 8.0 * y);                                   \
    *quotient = (int)rint((reduced - remainder(reduced, y)) / y);              \
    return remainder(x, y);                                                    \
  }                                                                            \
  ACCELSCOPE_ON_DEVICE void sincos##suffix(Real x, Real* sine, Real* cosine) { \
    *sine = sin(x);                                                            \
    *cosine = cos(x);                                                          \
  }
ACCELSCOPE_WITH_RESULTS(double, )
ACCELSCOPE_WITH_RESULTS(float, f)
ACCELSCOPE_WITH_RESULTS(float, )

#undef ACCELSCOPE_WITH_RESULTS
#undef ACCELSCOPE_BESSEL
#undef ACCELSCOPE_TO_INTEGER
#undef ACCELSCOPE_SCALING
#undef ACCELSCOPE_BINARY
#undef ACCELSCOPE_UNARY
#undef ACCELSCOPE_OF_TWO
#undef ACCELSCOPE_OF_ONE

#endif
