// half, bfloat16 and their pairs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "expect.h"

template <class Narrow>
struct Format;

#define FORMAT(Narrow, name, fraction, infinite)                                                 \
  template <>                                                                                    \
  struct Format<Narrow> {                                                                        \
    using Pair = Narrow##2;                                                                      \
    static constexpr int fraction_bits = fraction;                                               \
    static constexpr unsigned infinity = infinite;                                               \
    static __device__ Narrow of_bits(unsigned bits) { return __ushort_as_##name(bits); }         \
    static __device__ unsigned bits(Narrow value) { return __##name##_as_ushort(value); }        \
    static __device__ unsigned nearest(float value) { return bits(__float2##name(value)); }      \
    static __device__ unsigned of_double(double value) { return bits(__double2##name(value)); }  \
    static __device__ unsigned up(float value) { return bits(__float2##name##_ru(value)); }      \
    static __device__ unsigned down(float value) { return bits(__float2##name##_rd(value)); }    \
    static __device__ unsigned inwards(float value) { return bits(__float2##name##_rz(value)); } \
    static __device__ Pair pair(float low, float high) {                                         \
      return __floats2##name##2_rn(low, high);                                                   \
    }                                                                                            \
  };
FORMAT(__half, half, 10, 0x7c00)
FORMAT(__nv_bfloat16, bfloat16, 7, 0x7f80)

template <class Narrow>
__device__ double value_of(unsigned bits) {
  using Facts = Format<Narrow>;
  const int exponent = bits >> Facts::fraction_bits;
  const int bias = Facts::infinity >> (Facts::fraction_bits + 1);
  const int fraction = bits & ((1 << Facts::fraction_bits) - 1);
  const int leading = exponent == 0 ? 0 : 1 << Facts::fraction_bits;
  return ldexp(static_cast<double>(leading + fraction),
               max(exponent, 1) - bias - Facts::fraction_bits);
}

/// Every finite number, and the tie between it and the next.
template <class Narrow>
__global__ void every_number() {
  using Facts = Format<Narrow>;
  const unsigned bits = blockIdx.x * blockDim.x + threadIdx.x;
  if (bits >= Facts::infinity) return;
  const double tie = (value_of<Narrow>(bits) + value_of<Narrow>(bits + 1)) / 2;
  EQUAL(static_cast<float>(Facts::of_bits(bits)), value_of<Narrow>(bits));
  EQUAL(Facts::nearest(tie), bits + bits % 2);
  EQUAL(Facts::of_double(tie * (1 + 1e-12)), bits + 1);
  EQUAL(Facts::of_double(tie * (1 - 1e-12)), bits);
  EXPECT(Facts::up(tie) == bits + 1 && Facts::down(tie) == bits && Facts::inwards(tie) == bits);
  EXPECT(Facts::up(-tie) == 0x8000 + bits && Facts::down(-tie) == 0x8001 + bits);
}

template <class Narrow>
__global__ void arithmetic(float unit) {
  using Facts = Format<Narrow>;
  const Narrow one(unit), two(2 * unit), three(3 * unit), nan(nanf(""));
  const Narrow step(unit / (1 << Facts::fraction_bits));
  EXPECT(one + two == three && three - one == two && three * two / three == two && -one < one);
  EXPECT(one + step / two == one);
  // The product alone is a tie, which the smallest of addends must break.
  const Narrow tie_breaker = Facts::of_bits(0x8001);
  EQUAL(Facts::bits(__hfma(one + step, three, tie_breaker)), Facts::bits(three) + 1);
  EQUAL(Facts::bits(__hmul(one + step, three)), Facts::bits(three) + 2);
  EXPECT(__hadd_sat(two, one) == one && __hfma_relu(-two, two, one) == one - one);
  EXPECT(__hmax(nan, two) == two && __hisnan(__hmax_nan(nan, two)) && __hmin(one, two) == one);
  EXPECT(!__hne(nan, one) && __hneu(nan, one) && __hltu(nan, one) && nan != nan);
  EQUAL(__hisinf(-one / (one - one)), -1);
  NEAR(static_cast<float>(hsqrt(two)), sqrt(2.0), 0.01);
  NEAR(static_cast<float>(hexp(one)), exp(1.0), 0.01);
  NEAR(static_cast<float>(hrcp(three)), 1 / 3.0, 0.01);
  EXPECT(hfloor(three / two) == one && hrint(three / two) == two && __habs(-two) == two);

  auto pair = Facts::pair(unit, 2);
  pair = __hfma2(pair, Facts::pair(3, 4), __lowhigh2highlow(pair));
  pair += Facts::pair(1, -1);
  EXPECT(__low2float(pair) == 6 && __high2float(pair) == 8);
  EXPECT(__hgt2(pair, Facts::pair(7, 7)) == Facts::pair(0, 1) && !__hbgt2(pair, Facts::pair(7, 7)));
  EQUAL(__hlt2_mask(pair, Facts::pair(7, 7)), 0xffff);
}

template <class Narrow>
__global__ void together() {
  using Facts = Format<Narrow>;
  __shared__ Narrow sums[2];
  __shared__ typename Facts::Pair pair_sum;
  if (threadIdx.x < 2) sums[threadIdx.x] = Narrow(0.0F);
  if (threadIdx.x == 0) pair_sum = Facts::pair(0, 0);
  __syncthreads();
  atomicAdd(&sums[threadIdx.x % 2], Narrow(1.0F + threadIdx.x % 2));
  atomicAdd(&pair_sum, Facts::pair(1, -2));
  __syncthreads();
  EXPECT(sums[0] == Narrow(32.0F) && sums[1] == Narrow(64.0F) && pair_sum == Facts::pair(64, -128));
  EXPECT(__shfl_xor_sync(~0U, Facts::pair(threadIdx.x, 1), 1) == Facts::pair(threadIdx.x ^ 1, 1));
}

__global__ void integers(int one) {
  EQUAL(__half2float(__int2half_rn(2049 * one)), 2048);
  EQUAL(__half2float(__int2half_ru(2049 * one)), 2050);
  EQUAL(__half2float(__uint2half_rz(100000 * one)), 65504);
  EQUAL(__bfloat162float(__ll2bfloat16_rn((1LL << 60) + (1LL << 52) + one)), 0x1.02p60);
  EQUAL(__half2int_rd(__float2half(-2.5F * one)), -3);
  EQUAL(__half2short_rn(__float2half(60000.0F * one)), 32767);
  EQUAL(__bfloat162uint_rz(__float2bfloat16(-2.5F * one)), 0);
}

template <class Narrow>
void test() {
  every_number<Narrow><<<128, 256>>>();
  arithmetic<Narrow><<<1, 1>>>(1);
  together<Narrow><<<1, 64>>>();
}

int main() {
  test<half>();
  test<nv_bfloat16>();
  integers<<<1, 1>>>(1);
  EQUAL(__half_raw(__float2half(1.5F)).x, 0x3e00);
  EQUAL(__bfloat162float(__float2bfloat16(3.14159F)), 3.140625);
  return verdict();
}
