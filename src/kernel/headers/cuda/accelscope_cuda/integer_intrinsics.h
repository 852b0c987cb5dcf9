/* Intrinsics for integers and their bits. */
#ifndef ACCELSCOPE_CUDA_INTEGER_INTRINSICS_H
#define ACCELSCOPE_CUDA_INTEGER_INTRINSICS_H

#include <vector_types.h>

ACCELSCOPE_ON_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
ACCELSCOPE_ON_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
ACCELSCOPE_ON_DEVICE int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
ACCELSCOPE_ON_DEVICE int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
ACCELSCOPE_ON_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
ACCELSCOPE_ON_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
ACCELSCOPE_ON_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
ACCELSCOPE_ON_DEVICE unsigned long long __brevll(unsigned long long x) {
  return __builtin_bitreverse64(x);
}

ACCELSCOPE_ON_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return (mask >> base & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if ((mask >> bit & 1) != 0 && (offset -= step) == 0) return bit;
  }
  return ~0U;
}

ACCELSCOPE_ON_DEVICE int __mul24(int x, int y) {
  return (long long)((int)((unsigned)x << 8) >> 8) * ((int)((unsigned)y << 8) >> 8);
}
ACCELSCOPE_ON_DEVICE unsigned __umul24(unsigned x, unsigned y) {
  return (x & 0xffffff) * (y & 0xffffff);
}
ACCELSCOPE_ON_DEVICE int __mulhi(int x, int y) { return (long long)x * y >> 32; }
ACCELSCOPE_ON_DEVICE unsigned __umulhi(unsigned x, unsigned y) {
  return (unsigned long long)x * y >> 32;
}
ACCELSCOPE_ON_DEVICE long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
ACCELSCOPE_ON_DEVICE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned __int128)x * y >> 64;
}

ACCELSCOPE_ON_DEVICE int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
ACCELSCOPE_ON_DEVICE int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
ACCELSCOPE_ON_DEVICE unsigned __uhadd(unsigned x, unsigned y) { return ((long long)x + y) >> 1; }
ACCELSCOPE_ON_DEVICE unsigned __urhadd(unsigned x, unsigned y) {
  return ((long long)x + y + 1) >> 1;
}
ACCELSCOPE_ON_DEVICE unsigned __sad(int x, int y, unsigned sum) {
  return x < y ? sum + y - x : sum + x - y;
}
ACCELSCOPE_ON_DEVICE unsigned __usad(unsigned x, unsigned y, unsigned sum) {
  return x < y ? sum + y - x : sum + x - y;
}

ACCELSCOPE_ON_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) << (shift < 32 ? shift : 32) >> 32;
}
ACCELSCOPE_ON_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> (shift < 32 ? shift : 32);
}
ACCELSCOPE_ON_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
ACCELSCOPE_ON_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

ACCELSCOPE_ON_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned chosen = 0;
  for (int index = 0; index < 4; ++index) {
    chosen |= (bytes >> 8 * (selectors >> 4 * index & 7) & 0xff) << 8 * index;
  }
  return chosen;
}

#define ACCELSCOPE_DOT_PRODUCTS(Word, Bytes, Shorts)                  \
  ACCELSCOPE_ON_DEVICE Word __dp4a(Bytes a, Bytes b, Word sum) {      \
    return 0LL + sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; \
  }                                                                   \
  ACCELSCOPE_ON_DEVICE Word __dp2a_lo(Shorts a, Bytes b, Word sum) {  \
    return 0LL + sum + a.x * b.x + a.y * b.y;                         \
  }                                                                   \
  ACCELSCOPE_ON_DEVICE Word __dp2a_hi(Shorts a, Bytes b, Word sum) {  \
    return 0LL + sum + a.x * b.z + a.y * b.w;                         \
  }                                                                   \
  ACCELSCOPE_OF_WORDS(Word, __dp4a, Bytes, Bytes)                     \
  ACCELSCOPE_OF_WORDS(Word, __dp2a_lo, Shorts, Bytes)                 \
  ACCELSCOPE_OF_WORDS(Word, __dp2a_hi, Shorts, Bytes)
#define ACCELSCOPE_OF_WORDS(Word, name, First, Second)                             \
  ACCELSCOPE_ON_DEVICE Word name(Word a, Word b, Word sum) {                       \
    return name(__builtin_bit_cast(First, a), __builtin_bit_cast(Second, b), sum); \
  }
ACCELSCOPE_DOT_PRODUCTS(int, char4, short2)
ACCELSCOPE_DOT_PRODUCTS(unsigned, uchar4, ushort2)
#undef ACCELSCOPE_OF_WORDS
#undef ACCELSCOPE_DOT_PRODUCTS

#endif
