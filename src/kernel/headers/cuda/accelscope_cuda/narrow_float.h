/* A floating-point type of 16 bits, its pair, and their conversions. cuda_fp16.h and cuda_bf16.h
   each include this once, with the macros that it undefines at its end. ACCELSCOPE_NAMED(a, b) puts
   `half` or `bfloat16` between the two parts of a name. */

#include <accelscope_cuda/rounding.h>
#include <math.h>

#define ACCELSCOPE_FORMAT __accelscope::ACCELSCOPE_NAMED(, _format)

#ifndef ACCELSCOPE_CUDA_NARROW_FLOAT_H
#define ACCELSCOPE_CUDA_NARROW_FLOAT_H
namespace __accelscope {

template <class Format>
__host__ __device__ unsigned short narrowed(float value, Rounding rounding = Rounding::rn) {
  if (value != value) return 0x7fff;
  const unsigned short nearest = Format::nearest(value);
  return rounding == Rounding::rn ? nearest
                                  : nearest + correction(value, Format::widen(nearest), rounding);
}

/* x * y + z, rounded to odd. The product of two narrow numbers is exact in a double. */
ACCELSCOPE_ANYWHERE float odd_fma(double x, double y, double z) {
  const double product = x * y;
  const double sum = product + z;
  const double from_z = sum - product;
  const double lost = (product - (sum - from_z)) + (z - from_z);
  if (lost == 0 || lost != lost) return to_odd_float(sum);
  const unsigned long long bits = __builtin_bit_cast(unsigned long long, sum);
  return to_odd_float(__builtin_bit_cast(double, (bits - ((lost < 0) != (sum < 0))) | 1));
}

}  // namespace __accelscope
#endif

struct __align__(2) ACCELSCOPE_NARROW {
  ACCELSCOPE_NARROW() = default;
  __host__ __device__ constexpr ACCELSCOPE_NARROW(const ACCELSCOPE_NARROW_RAW& raw) : __x(raw.x) {}
  __host__ __device__ operator ACCELSCOPE_NARROW_RAW() const { return {__x}; }
  __host__ __device__ operator ACCELSCOPE_NARROW_RAW() const volatile { return {__x}; }

  /* As a template it does not replace the trivial assignment, which wins where both apply. */
  template <class = void>
  __host__ __device__ void operator=(const ACCELSCOPE_NARROW_RAW& raw) volatile {
    __x = raw.x;
  }
  template <class = void>
  __host__ __device__ ACCELSCOPE_NARROW& operator=(const ACCELSCOPE_NARROW_RAW& raw) {
    __x = raw.x;
    return *this;
  }

#ifdef ACCELSCOPE_WITH_CONVERSIONS
  __host__ __device__ ACCELSCOPE_NARROW(float value)
      : __x(__accelscope::narrowed<ACCELSCOPE_FORMAT>(value)) {}
  __host__ __device__ ACCELSCOPE_NARROW(double value)
      : ACCELSCOPE_NARROW(__accelscope::to_odd_float(value)) {}
#define ACCELSCOPE_FROM_INTEGER(Integer)               \
  __host__ __device__ ACCELSCOPE_NARROW(Integer value) \
      : ACCELSCOPE_NARROW(__accelscope::to_odd_double(value)) {}
  ACCELSCOPE_FROM_INTEGER(int)
  ACCELSCOPE_FROM_INTEGER(unsigned)
  ACCELSCOPE_FROM_INTEGER(long)
  ACCELSCOPE_FROM_INTEGER(unsigned long)
  ACCELSCOPE_FROM_INTEGER(long long)
  ACCELSCOPE_FROM_INTEGER(unsigned long long)
#undef ACCELSCOPE_FROM_INTEGER
  __host__ __device__ operator float() const { return ACCELSCOPE_FORMAT::widen(__x); }
#endif

 protected:
  unsigned short __x;
};

struct __align__(4) ACCELSCOPE_PAIR {
  ACCELSCOPE_NARROW x, y;

  ACCELSCOPE_PAIR() = default;
  __host__ __device__ constexpr ACCELSCOPE_PAIR(const ACCELSCOPE_NARROW& low,
                                                const ACCELSCOPE_NARROW& high)
      : x(low), y(high) {}
  __host__ __device__ ACCELSCOPE_PAIR(const ACCELSCOPE_PAIR_RAW& raw)
      : x(ACCELSCOPE_NARROW_RAW{raw.x}), y(ACCELSCOPE_NARROW_RAW{raw.y}) {}
  __host__ __device__ operator ACCELSCOPE_PAIR_RAW() const {
    return __builtin_bit_cast(ACCELSCOPE_PAIR_RAW, *this);
  }
};

/* clang-format off */
#define ACCELSCOPE_DEFINE(Result, name, parameters, ...) \
  ACCELSCOPE_ANYWHERE Result name parameters { return __VA_ARGS__; }
#define ACCELSCOPE_BITS(value) ACCELSCOPE_NAMED(__, _as_ushort)(value)
#define ACCELSCOPE_WIDE(value) ACCELSCOPE_NAMED(__, 2float)(value)
#define ACCELSCOPE_NEAREST(...) ACCELSCOPE_NAMED(__float2, _rn)(__VA_ARGS__)

ACCELSCOPE_DEFINE(unsigned short, ACCELSCOPE_NAMED(__, _as_ushort), (ACCELSCOPE_NARROW a), __builtin_bit_cast(unsigned short, a))
ACCELSCOPE_DEFINE(short, ACCELSCOPE_NAMED(__, _as_short), (ACCELSCOPE_NARROW a), (short)ACCELSCOPE_BITS(a))
ACCELSCOPE_DEFINE(ACCELSCOPE_NARROW, ACCELSCOPE_NAMED(__ushort_as_, ), (unsigned short bits), ACCELSCOPE_NARROW_RAW{bits})
ACCELSCOPE_DEFINE(ACCELSCOPE_NARROW, ACCELSCOPE_NAMED(__short_as_, ), (short bits), ACCELSCOPE_NARROW_RAW{(unsigned short)bits})
ACCELSCOPE_DEFINE(float, ACCELSCOPE_NAMED(__, 2float), (ACCELSCOPE_NARROW a), ACCELSCOPE_FORMAT::widen(ACCELSCOPE_BITS(a)))

#define ACCELSCOPE_WITH_INTEGER(Integer, name, mode) \
  ACCELSCOPE_DEFINE(Integer, ACCELSCOPE_NAMED(__, 2##name##_##mode), (ACCELSCOPE_NARROW a), \
                    __accelscope::to_integer<Integer>(ACCELSCOPE_WIDE(a), __accelscope::Rounding::mode)) \
  ACCELSCOPE_DEFINE(ACCELSCOPE_NARROW, ACCELSCOPE_NAMED(__##name##2, _##mode), (Integer value), \
                    ACCELSCOPE_NAMED(__float2, _##mode)(__accelscope::to_odd_float(__accelscope::to_odd_double(value))))
#define ACCELSCOPE_IN_MODE(mode) \
  ACCELSCOPE_DEFINE(ACCELSCOPE_NARROW, ACCELSCOPE_NAMED(__float2, _##mode), (float value), \
                    ACCELSCOPE_NARROW_RAW{__accelscope::narrowed<ACCELSCOPE_FORMAT>(value, __accelscope::Rounding::mode)}) \
  ACCELSCOPE_WITH_INTEGER(short, short, mode) \
  ACCELSCOPE_WITH_INTEGER(unsigned short, ushort, mode) \
  ACCELSCOPE_WITH_INTEGER(int, int, mode) \
  ACCELSCOPE_WITH_INTEGER(unsigned, uint, mode) \
  ACCELSCOPE_WITH_INTEGER(long long, ll, mode) \
  ACCELSCOPE_WITH_INTEGER(unsigned long long, ull, mode)
ACCELSCOPE_ROUNDINGS(ACCELSCOPE_IN_MODE)
#undef ACCELSCOPE_IN_MODE
#undef ACCELSCOPE_WITH_INTEGER

ACCELSCOPE_DEFINE(ACCELSCOPE_NARROW, ACCELSCOPE_NAMED(__float2, ), (float value), ACCELSCOPE_NEAREST(value))
ACCELSCOPE_DEFINE(ACCELSCOPE_NARROW, ACCELSCOPE_NAMED(__double2, ), (double value), ACCELSCOPE_NEAREST(__accelscope::to_odd_float(value)))

ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(make_, 2), (ACCELSCOPE_NARROW low, ACCELSCOPE_NARROW high), {low, high})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(__halves2, 2), (ACCELSCOPE_NARROW low, ACCELSCOPE_NARROW high), {low, high})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED_TWICE(__, 2, 2), (ACCELSCOPE_NARROW a), {a, a})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(__floats2, 2_rn), (float low, float high), {ACCELSCOPE_NEAREST(low), ACCELSCOPE_NEAREST(high)})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(__float2, 2_rn), (float value), {ACCELSCOPE_NEAREST(value), ACCELSCOPE_NEAREST(value)})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(__float22, 2_rn), (float2 a), {ACCELSCOPE_NEAREST(a.x), ACCELSCOPE_NEAREST(a.y)})
ACCELSCOPE_DEFINE(float2, ACCELSCOPE_NAMED(__, 22float2), (ACCELSCOPE_PAIR a), {ACCELSCOPE_WIDE(a.x), ACCELSCOPE_WIDE(a.y)})
ACCELSCOPE_DEFINE(float, __low2float, (ACCELSCOPE_PAIR a), ACCELSCOPE_WIDE(a.x))
ACCELSCOPE_DEFINE(float, __high2float, (ACCELSCOPE_PAIR a), ACCELSCOPE_WIDE(a.y))
ACCELSCOPE_DEFINE(ACCELSCOPE_NARROW, ACCELSCOPE_NAMED(__low2, ), (ACCELSCOPE_PAIR a), a.x)
ACCELSCOPE_DEFINE(ACCELSCOPE_NARROW, ACCELSCOPE_NAMED(__high2, ), (ACCELSCOPE_PAIR a), a.y)
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(__low2, 2), (ACCELSCOPE_PAIR a), {a.x, a.x})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(__high2, 2), (ACCELSCOPE_PAIR a), {a.y, a.y})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(__lows2, 2), (ACCELSCOPE_PAIR a, ACCELSCOPE_PAIR b), {a.x, b.x})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, ACCELSCOPE_NAMED(__highs2, 2), (ACCELSCOPE_PAIR a, ACCELSCOPE_PAIR b), {a.y, b.y})
ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, __lowhigh2highlow, (ACCELSCOPE_PAIR a), {a.y, a.x})
/* clang-format on */

#include <accelscope_cuda/narrow_float_math.h>

#undef ACCELSCOPE_NEAREST
#undef ACCELSCOPE_WIDE
#undef ACCELSCOPE_BITS
#undef ACCELSCOPE_DEFINE
#undef ACCELSCOPE_FORMAT

#undef ACCELSCOPE_WITH_PAIR_OPERATORS
#undef ACCELSCOPE_WITH_OPERATORS
#undef ACCELSCOPE_WITH_CONVERSIONS
#undef ACCELSCOPE_NAMED_TWICE
#undef ACCELSCOPE_NAMED
#undef ACCELSCOPE_PAIR_RAW
#undef ACCELSCOPE_NARROW_RAW
#undef ACCELSCOPE_PAIR
#undef ACCELSCOPE_NARROW
