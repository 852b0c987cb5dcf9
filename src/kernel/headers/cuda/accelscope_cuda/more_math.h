/* What CUDA adds to the math library, on the device and on the host. */
#ifndef ACCELSCOPE_CUDA_MORE_MATH_H
#define ACCELSCOPE_CUDA_MORE_MATH_H

#include <accelscope_cuda/helpers.h>
#include <math.h>

#define ACCELSCOPE_ORDER(Result, First, Second, least, greatest)                                \
  ACCELSCOPE_ANYWHERE Result least(First x, Second y) { return (Result)y < (Result)x ? y : x; } \
  ACCELSCOPE_ANYWHERE Result greatest(First x, Second y) { return (Result)x < (Result)y ? y : x; }
#define ACCELSCOPE_INTEGER_ORDER(Signed)                                        \
  ACCELSCOPE_ORDER(Signed, Signed, Signed, min, max)                            \
  ACCELSCOPE_ORDER(unsigned Signed, unsigned Signed, unsigned Signed, min, max) \
  ACCELSCOPE_ORDER(unsigned Signed, Signed, unsigned Signed, min, max)          \
  ACCELSCOPE_ORDER(unsigned Signed, unsigned Signed, Signed, min, max)
#define ACCELSCOPE_REAL_ORDER(Result, First, Second)                                       \
  ACCELSCOPE_ANYWHERE Result min(First x, Second y) { return fmin((Result)x, (Result)y); } \
  ACCELSCOPE_ANYWHERE Result max(First x, Second y) { return fmax((Result)x, (Result)y); }
ACCELSCOPE_INTEGER_ORDER(int)
ACCELSCOPE_INTEGER_ORDER(long)
ACCELSCOPE_INTEGER_ORDER(long long)
ACCELSCOPE_ORDER(unsigned, unsigned, unsigned, umin, umax)
ACCELSCOPE_ORDER(long long, long long, long long, llmin, llmax)
ACCELSCOPE_ORDER(unsigned long long, unsigned long long, unsigned long long, ullmin, ullmax)
ACCELSCOPE_REAL_ORDER(float, float, float)
ACCELSCOPE_REAL_ORDER(double, double, double)
ACCELSCOPE_REAL_ORDER(double, float, double)
ACCELSCOPE_REAL_ORDER(double, double, float)
#undef ACCELSCOPE_REAL_ORDER
#undef ACCELSCOPE_INTEGER_ORDER
#undef ACCELSCOPE_ORDER

/* Those for float are computed in double. */
#define ACCELSCOPE_UNARY(where, name, ...)                 \
  where double name(double x) { return __VA_ARGS__; }      \
  where float name##f(float x) { return name((double)x); } \
  ACCELSCOPE_ANYWHERE float name(float x) { return name##f(x); }

/* A new glibc has the host's half of these. */
#if __GLIBC_PREREQ(2, 41)
ACCELSCOPE_UNARY(ACCELSCOPE_ON_DEVICE, sinpi, __accelscope_sinpi(x))
ACCELSCOPE_UNARY(ACCELSCOPE_ON_DEVICE, cospi, __accelscope_cospi(x))
#else
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, sinpi, __accelscope_sinpi(x))
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, cospi, __accelscope_cospi(x))
#endif
#if __GLIBC_PREREQ(2, 42)
ACCELSCOPE_UNARY(ACCELSCOPE_ON_DEVICE, rsqrt, 1 / sqrt(x))
#else
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, rsqrt, 1 / sqrt(x))
#endif
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, rcbrt, 1 / cbrt(x))
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, erfinv, __accelscope_erfinv(x))
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, erfcinv, __accelscope_erfcinv(x))
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, erfcx, __accelscope_erfcx(x))
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, normcdf, __accelscope_normcdf(x))
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, normcdfinv, -M_SQRT2* __accelscope_erfcinv(2 * x))
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, cyl_bessel_i0, __accelscope_bessel_i(0, x))
ACCELSCOPE_UNARY(ACCELSCOPE_ANYWHERE, cyl_bessel_i1, __accelscope_bessel_i(1, x))
#undef ACCELSCOPE_UNARY

#define ACCELSCOPE_SINCOSPI(Real, name)                             \
  ACCELSCOPE_ANYWHERE void name(Real x, Real* sine, Real* cosine) { \
    *sine = sinpi(x);                                               \
    *cosine = cospi(x);                                             \
  }
ACCELSCOPE_SINCOSPI(double, sincospi)
ACCELSCOPE_SINCOSPI(float, sincospi)
ACCELSCOPE_SINCOSPI(float, sincospif)
#undef ACCELSCOPE_SINCOSPI

#define ACCELSCOPE_NORMS(Real, suffix)                                          \
  ACCELSCOPE_ON_DEVICE Real norm##suffix(int count, const Real* coordinates) {  \
    double length = 0;                                                          \
    for (int index = 0; index < count; ++index)                                 \
      length = hypot(length, (double)coordinates[index]);                       \
    return length;                                                              \
  }                                                                             \
  ACCELSCOPE_ON_DEVICE Real norm3d##suffix(Real x, Real y, Real z) {            \
    return hypot(hypot((double)x, (double)y), (double)z);                       \
  }                                                                             \
  ACCELSCOPE_ON_DEVICE Real norm4d##suffix(Real x, Real y, Real z, Real w) {    \
    return hypot(norm3d(x, y, z), (double)w);                                   \
  }                                                                             \
  ACCELSCOPE_ON_DEVICE Real rhypot##suffix(Real x, Real y) {                    \
    return 1 / hypot((double)x, (double)y);                                     \
  }                                                                             \
  ACCELSCOPE_ON_DEVICE Real rnorm##suffix(int count, const Real* coordinates) { \
    return 1 / norm##suffix(count, coordinates);                                \
  }                                                                             \
  ACCELSCOPE_ON_DEVICE Real rnorm3d##suffix(Real x, Real y, Real z) {           \
    return 1 / norm3d(x, y, z);                                                 \
  }                                                                             \
  ACCELSCOPE_ON_DEVICE Real rnorm4d##suffix(Real x, Real y, Real z, Real w) {   \
    return 1 / norm4d(x, y, z, w);                                              \
  }
ACCELSCOPE_NORMS(double, )
ACCELSCOPE_NORMS(float, f)
#undef ACCELSCOPE_NORMS

ACCELSCOPE_ON_DEVICE float fdividef(float x, float y) { return x / y; }

/* What products and quotients of std::complex call. Infinite parts get no special care. */
#define ACCELSCOPE_COMPLEX(Real, multiply, divide)                                          \
  extern "C" __inline__ __device__ _Complex Real multiply(Real a, Real b, Real c, Real d) { \
    return {a * c - b * d, a * d + b * c};                                                  \
  }                                                                                         \
  extern "C" __inline__ __device__ _Complex Real divide(Real a, Real b, Real c, Real d) {   \
    const Real length = hypot(c, d);                                                        \
    c /= length;                                                                            \
    d /= length;                                                                            \
    return {(a * c + b * d) / length, (b * c - a * d) / length};                            \
  }
ACCELSCOPE_COMPLEX(float, __mulsc3, __divsc3)
ACCELSCOPE_COMPLEX(double, __muldc3, __divdc3)
#undef ACCELSCOPE_COMPLEX

#endif
