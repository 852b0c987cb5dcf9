/* Arithmetic on the types of narrow_float.h, which alone includes this. It is done in float, which
   has enough bits for the second rounding to change nothing. */

/* Each defines `one` by an expression in the floats x, y and z, and `two` for a pair. */
#define ACCELSCOPE_UNARY(one, two, ...)                            \
  ACCELSCOPE_ANYWHERE ACCELSCOPE_NARROW one(ACCELSCOPE_NARROW a) { \
    const float x = ACCELSCOPE_WIDE(a);                            \
    return ACCELSCOPE_NEAREST(__VA_ARGS__);                        \
  }                                                                \
  ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, two, (ACCELSCOPE_PAIR a), {one(a.x), one(a.y)})
#define ACCELSCOPE_BINARY(one, two, ...)                                                \
  ACCELSCOPE_ANYWHERE ACCELSCOPE_NARROW one(ACCELSCOPE_NARROW a, ACCELSCOPE_NARROW b) { \
    const float x = ACCELSCOPE_WIDE(a), y = ACCELSCOPE_WIDE(b);                         \
    return ACCELSCOPE_NEAREST(__VA_ARGS__);                                             \
  }                                                                                     \
  ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, two, (ACCELSCOPE_PAIR a, ACCELSCOPE_PAIR b),       \
                    {one(a.x, b.x), one(a.y, b.y)})
#define ACCELSCOPE_FUSED(one, two, ...)                                                    \
  ACCELSCOPE_ANYWHERE ACCELSCOPE_NARROW one(ACCELSCOPE_NARROW a, ACCELSCOPE_NARROW b,      \
                                            ACCELSCOPE_NARROW c) {                         \
    const float x =                                                                        \
        __accelscope::odd_fma(ACCELSCOPE_WIDE(a), ACCELSCOPE_WIDE(b), ACCELSCOPE_WIDE(c)); \
    return ACCELSCOPE_NEAREST(__VA_ARGS__);                                                \
  }                                                                                        \
  ACCELSCOPE_DEFINE(ACCELSCOPE_PAIR, two,                                                  \
                    (ACCELSCOPE_PAIR a, ACCELSCOPE_PAIR b, ACCELSCOPE_PAIR c),             \
                    {one(a.x, b.x, c.x), one(a.y, b.y, c.y)})

#define ACCELSCOPE_SATURATED(value) ((value) > 0 ? fminf(value, 1) : 0)
#define ACCELSCOPE_ARITHMETIC(name, value)                  \
  ACCELSCOPE_BINARY(__h##name, __h##name##2, value)         \
  ACCELSCOPE_BINARY(__h##name##_rn, __h##name##2_rn, value) \
  ACCELSCOPE_BINARY(__h##name##_sat, __h##name##2_sat, ACCELSCOPE_SATURATED(value))
ACCELSCOPE_ARITHMETIC(add, x + y)
ACCELSCOPE_ARITHMETIC(sub, x - y)
ACCELSCOPE_ARITHMETIC(mul, (x * y))
ACCELSCOPE_BINARY(__hdiv, __h2div, x / y)
ACCELSCOPE_FUSED(__hfma, __hfma2, x)
ACCELSCOPE_FUSED(__hfma_sat, __hfma2_sat, ACCELSCOPE_SATURATED(x))
ACCELSCOPE_FUSED(__hfma_relu, __hfma2_relu, x <= 0 ? 0 : x)
ACCELSCOPE_UNARY(__habs, __habs2, fabsf(x))
ACCELSCOPE_UNARY(__hneg, __hneg2, -x)

/* -0 is less than +0. */
#define ACCELSCOPE_LEAST (x == y && __builtin_signbit(x) ? x : x == y ? y : fminf(x, y))
#define ACCELSCOPE_GREATEST (x == y && __builtin_signbit(x) ? y : x == y ? x : fmaxf(x, y))
ACCELSCOPE_BINARY(__hmin, __hmin2, ACCELSCOPE_LEAST)
ACCELSCOPE_BINARY(__hmax, __hmax2, ACCELSCOPE_GREATEST)
ACCELSCOPE_BINARY(__hmin_nan, __hmin2_nan, __builtin_isunordered(x, y) ? NAN : ACCELSCOPE_LEAST)
ACCELSCOPE_BINARY(__hmax_nan, __hmax2_nan, __builtin_isunordered(x, y) ? NAN : ACCELSCOPE_GREATEST)

ACCELSCOPE_ANYWHERE ACCELSCOPE_PAIR __hcmadd(ACCELSCOPE_PAIR a, ACCELSCOPE_PAIR b,
                                             ACCELSCOPE_PAIR c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

#define ACCELSCOPE_MATH(name) ACCELSCOPE_UNARY(h##name, h2##name, name##f(x))
ACCELSCOPE_MATH(ceil)
ACCELSCOPE_MATH(cos)
ACCELSCOPE_MATH(exp)
ACCELSCOPE_MATH(exp10)
ACCELSCOPE_MATH(exp2)
ACCELSCOPE_MATH(floor)
ACCELSCOPE_MATH(log)
ACCELSCOPE_MATH(log10)
ACCELSCOPE_MATH(log2)
ACCELSCOPE_MATH(rint)
ACCELSCOPE_MATH(sin)
ACCELSCOPE_MATH(sqrt)
ACCELSCOPE_MATH(tanh)
ACCELSCOPE_MATH(trunc)
ACCELSCOPE_UNARY(hrcp, h2rcp, 1 / x)
ACCELSCOPE_UNARY(hrsqrt, h2rsqrt, 1 / sqrtf(x))

#define ACCELSCOPE_COMPARISON(name, ...)                                                  \
  ACCELSCOPE_ANYWHERE bool __h##name(ACCELSCOPE_NARROW a, ACCELSCOPE_NARROW b) {          \
    const float x = ACCELSCOPE_WIDE(a), y = ACCELSCOPE_WIDE(b);                           \
    return __VA_ARGS__;                                                                   \
  }                                                                                       \
  ACCELSCOPE_DEFINE(                                                                      \
      ACCELSCOPE_PAIR, __h##name##2, (ACCELSCOPE_PAIR a, ACCELSCOPE_PAIR b),              \
      {ACCELSCOPE_NEAREST(__h##name(a.x, b.x)), ACCELSCOPE_NEAREST(__h##name(a.y, b.y))}) \
  ACCELSCOPE_DEFINE(bool, __hb##name##2, (ACCELSCOPE_PAIR a, ACCELSCOPE_PAIR b),          \
                    __h##name(a.x, b.x) && __h##name(a.y, b.y))                           \
  ACCELSCOPE_DEFINE(unsigned, __h##name##2_mask, (ACCELSCOPE_PAIR a, ACCELSCOPE_PAIR b),  \
                    (__h##name(a.x, b.x) ? 0xffffU : 0) | (__h##name(a.y, b.y) ? 0xffff0000U : 0))
#define ACCELSCOPE_COMPARISONS(name, ordered) \
  ACCELSCOPE_COMPARISON(name, ordered)        \
  ACCELSCOPE_COMPARISON(name##u, ordered || __builtin_isunordered(x, y))
ACCELSCOPE_COMPARISONS(eq, x == y)
ACCELSCOPE_COMPARISONS(ne, __builtin_islessgreater(x, y))
ACCELSCOPE_COMPARISONS(lt, x < y)
ACCELSCOPE_COMPARISONS(le, x <= y)
ACCELSCOPE_COMPARISONS(gt, x > y)
ACCELSCOPE_COMPARISONS(ge, x >= y)

ACCELSCOPE_ANYWHERE bool __hisnan(ACCELSCOPE_NARROW a) { return __hneu(a, a); }
ACCELSCOPE_ANYWHERE ACCELSCOPE_PAIR __hisnan2(ACCELSCOPE_PAIR a) { return __hneu2(a, a); }
ACCELSCOPE_ANYWHERE int __hisinf(ACCELSCOPE_NARROW a) {
  return __builtin_isinf_sign(ACCELSCOPE_WIDE(a));
}

#define ACCELSCOPE_OPERATOR(Value, sign, function)                                          \
  ACCELSCOPE_DEFINE(Value, operator sign, (const Value& a, const Value& b), function(a, b)) \
  ACCELSCOPE_DEFINE(Value&, operator sign##=, (Value & a, const Value& b), a = function(a, b))
#define ACCELSCOPE_STEP(Value, twice, sign, one)                         \
  ACCELSCOPE_DEFINE(Value&, operator twice, (Value & a), a = a sign one) \
  ACCELSCOPE_ANYWHERE Value operator twice(Value& a, int) {              \
    const Value old = a;                                                 \
    a = old sign one;                                                    \
    return old;                                                          \
  }
#define ACCELSCOPE_RELATION(Value, sign, function) \
  ACCELSCOPE_DEFINE(bool, operator sign, (const Value& a, const Value& b), function(a, b))
#define ACCELSCOPE_OPERATORS(Value, compare, suffix, divide, one)          \
  ACCELSCOPE_OPERATOR(Value, +, __hadd##suffix)                            \
  ACCELSCOPE_OPERATOR(Value, -, __hsub##suffix)                            \
  ACCELSCOPE_OPERATOR(Value, *, __hmul##suffix)                            \
  ACCELSCOPE_OPERATOR(Value, /, divide)                                    \
  ACCELSCOPE_STEP(Value, ++, +, one)                                       \
  ACCELSCOPE_STEP(Value, --, -, one)                                       \
  ACCELSCOPE_DEFINE(Value, operator+, (const Value& a), a)                 \
  ACCELSCOPE_DEFINE(Value, operator-, (const Value& a), __hneg##suffix(a)) \
  ACCELSCOPE_RELATION(Value, ==, compare##eq##suffix)                      \
  ACCELSCOPE_RELATION(Value, !=, compare##neu##suffix)                     \
  ACCELSCOPE_RELATION(Value, <, compare##lt##suffix)                       \
  ACCELSCOPE_RELATION(Value, <=, compare##le##suffix)                      \
  ACCELSCOPE_RELATION(Value, >, compare##gt##suffix)                       \
  ACCELSCOPE_RELATION(Value, >=, compare##ge##suffix)
#ifdef ACCELSCOPE_WITH_OPERATORS
ACCELSCOPE_OPERATORS(ACCELSCOPE_NARROW, __h, , __hdiv, ACCELSCOPE_NEAREST(1))
#endif
#ifdef ACCELSCOPE_WITH_PAIR_OPERATORS
ACCELSCOPE_OPERATORS(ACCELSCOPE_PAIR, __hb, 2, __h2div, ACCELSCOPE_NAMED(__float2, 2_rn)(1))
#endif

#ifdef __CUDA__
#define ACCELSCOPE_ATOMIC_ADD(Value, Bits, add)                                              \
  ACCELSCOPE_ON_DEVICE Value atomicAdd(Value* address, Value value) {                        \
    Bits seen = __atomic_load_n((Bits*)address, __ATOMIC_RELAXED);                           \
    for (;;) {                                                                               \
      const Value old = __builtin_bit_cast(Value, seen);                                     \
      const Bits expected = seen;                                                            \
      seen = atomicCAS((Bits*)address, expected, __builtin_bit_cast(Bits, add(old, value))); \
      if (seen == expected) return old;                                                      \
    }                                                                                        \
  }
ACCELSCOPE_ATOMIC_ADD(ACCELSCOPE_NARROW, unsigned short, __hadd)
ACCELSCOPE_ATOMIC_ADD(ACCELSCOPE_PAIR, unsigned, __hadd2)
#undef ACCELSCOPE_ATOMIC_ADD

ACCELSCOPE_SHUFFLES(ACCELSCOPE_NARROW)
ACCELSCOPE_SHUFFLES(ACCELSCOPE_PAIR)
#endif

#undef ACCELSCOPE_OPERATORS
#undef ACCELSCOPE_RELATION
#undef ACCELSCOPE_STEP
#undef ACCELSCOPE_OPERATOR
#undef ACCELSCOPE_COMPARISONS
#undef ACCELSCOPE_COMPARISON
#undef ACCELSCOPE_MATH
#undef ACCELSCOPE_GREATEST
#undef ACCELSCOPE_LEAST
#undef ACCELSCOPE_ARITHMETIC
#undef ACCELSCOPE_SATURATED
#undef ACCELSCOPE_FUSED
#undef ACCELSCOPE_BINARY
#undef ACCELSCOPE_UNARY
