// Intrinsics for rounding, conversions, bits and packed integers.
#include <cfloat>
#include <climits>

#include "expect.h"

// `one` is a parameter so that no compiler works these out.
__global__ void rounding(float one) {
  const float above = 1 + FLT_EPSILON, tiny = one / (1 << 30);
  EQUAL(__fadd_rn(one, tiny), 1);
  EQUAL(__fadd_ru(one, tiny), above);
  EQUAL(__fadd_rd(-one, -tiny), -above);
  EQUAL(__fsub_rz(one, tiny), 1 - FLT_EPSILON / 2);
  EQUAL(__fmul_ru(above * one, above), 1 + 3 * FLT_EPSILON);
  EQUAL(__fmul_rz(FLT_MAX, 2 * one), FLT_MAX);
  EQUAL(__fmaf_ru(tiny, tiny, one), above);
  EQUAL(__fadd_rn(__fmul_rn(above * one, above), -1 - 2 * FLT_EPSILON), 0);
  EQUAL(__float_as_int(__fdiv_rd(one, 3)), 0x3eaaaaaa);
  EQUAL(__float_as_int(__frcp_ru(3 * one)), 0x3eaaaaab);
  EQUAL(__float_as_int(__fsqrt_ru(2 * one)), 0x3fb504f4);
  EQUAL(__frsqrt_rn(4 * one), 0.5);
  EQUAL(__dadd_ru(one, 1e-30), 1 + DBL_EPSILON);
  EQUAL(__fma_rd(-1e-30, tiny, one), 1 - DBL_EPSILON / 2);
  EQUAL(__double_as_longlong(__ddiv_ru(one, 3)), 0x3fd5555555555556);
  EQUAL(__double_as_longlong(__dsqrt_rz(2 * one)), 0x3ff6a09e667f3bcc);
}

__global__ void conversions(int one) {
  const float nan = __int_as_float(0x7fc00000 * one);
  EQUAL(__float2int_rn(2.5F * one), 2);
  EQUAL(__float2int_rz(-2.5F * one), -2);
  EQUAL(__float2int_rd(-2.5F * one), -3);
  EQUAL(__float2int_ru(2.5F * one), 3);
  EQUAL(__float2int_rn(3e9F * one), INT_MAX);
  EQUAL(__float2uint_rn(-1.0F * one), 0);
  EQUAL(__double2ll_rz(-1e30 * one), LLONG_MIN);
  EQUAL(__double2ull_ru(1e30 * one), ULLONG_MAX);
  EQUAL(__float2int_rn(nan), 0);
  EQUAL(__float2ll_rn(nan), LLONG_MIN);
  EQUAL(__double2int_rn(nan), INT_MIN);
  EQUAL(__int2float_ru((1 << 24) + one), 16777218);
  EQUAL(__int2float_rz(-(1 << 24) - 3 * one), -16777218);
  EQUAL(__ll2float_rn((1LL << 60) + (1LL << 36) + one), 0x1.000002p60);
  EQUAL(__ull2float_rd(ULLONG_MAX * one), 0x1.fffffep63);
  EQUAL(__ll2double_rd(-(1LL << 60) - one), -0x1.0000000000001p60);
  EQUAL(__double2float_rz(1e300 * one), FLT_MAX);
  EQUAL(__float_as_uint(__double2float_rd(-1e-300 * one)), 0x80000001);
  EQUAL(__hiloint2double(__double2hiint(-0.1 * one), __double2loint(-0.1 * one)), -0.1);
}

__global__ void bits(int one) {
  EQUAL(__popc(0xf0f1 * one), 9);
  EQUAL(__popcll(-one), 64);
  EQUAL(__clz(one - 1), 32);
  EQUAL(__clzll(one), 63);
  EQUAL(__ffs(one - 1), 0);
  EQUAL(__ffsll(one * (1LL << 40)), 41);
  EQUAL(__brev(6 * one), 0x60000000);
  EQUAL(__brevll(one), 1ULL << 63);
  EQUAL(__fns(0xb4 * one, 3, 2), 5);
  EQUAL(__fns(0xb4 * one, 3, -1), 2);
  EQUAL(__fns(0xb4 * one, 3, 0), UINT_MAX);
  EQUAL(__mul24(0x1ffffff * one, 5), -5);
  EQUAL(__umul24(0x1000002 * one, 5), 10);
  EQUAL(__mulhi(INT_MIN * one, 6), -3);
  EQUAL(__umulhi(0x80000000 * one, 6), 3);
  EQUAL(__mul64hi(LLONG_MIN * one, 6), -3);
  EQUAL(__umul64hi(ULLONG_MAX * one, 6), 5);
  EQUAL(__rhadd(INT_MAX * one, INT_MAX - 1), INT_MAX);
  EQUAL(__uhadd(UINT_MAX * one, 2), 0x80000000);
  EQUAL(__sad(-3 * one, 4, 10), 17);
  EQUAL(__funnelshift_l(0x12345678 * one, 0x9abcdef0, 40), 0xbcdef012);
  EQUAL(__funnelshift_rc(0x12345678 * one, 0x9abcdef0, 40), 0x9abcdef0);
  EQUAL(__byte_perm(0x33221100 * one, 0x77665544, 0x0527), 0x00552277);
  EQUAL(__dp4a(0x01ff0203 * one, 0x05060708, 100), 137);
  EQUAL(__dp4a(0x01ff0203U * one, 0x05060708U, 100U), 1673);
  EQUAL(__dp2a_hi(0x0002ffff * one, 0x05060708, 0), 4);
}

__global__ void packed(unsigned a, unsigned b) {
  EQUAL(__vadd4(a, b), 0x8081010a);
  EQUAL(__vaddss4(a, b), 0x7f81010a);
  EQUAL(__vaddus4(a, b), 0x8081ff0a);
  EQUAL(__vsubss4(a, b), 0x7e80fd00);
  EQUAL(__vsubus4(b, a), 0);
  EQUAL(__vsub2(b, a), 0x81810300);
  EQUAL(__vabs4(a), 0x7f800105);
  EQUAL(__vabsss4(a), 0x7f7f0105);
  EQUAL(__vneg2(a), 0x808000fb);
  EQUAL(__vabsdiffs4(a, b), 0x7e810300);
  EQUAL(__vavgu4(a, b), 0x40418105);
  EQUAL(__vavgs4(a, b), 0x40c00105);
  EQUAL(__vhaddu4(a, b), 0x40408005);
  EQUAL(__vmaxs4(a, b), 0x7f010205);
  EQUAL(__vminu2(a, b), b);
  EQUAL(__vcmpeq4(a, b), 0xff);
  EQUAL(__vcmplts2(a, b), 0xffff);
  EQUAL(__vsetgtu4(a, b), 0x01010100);
  EQUAL(__vsadu4(a, b), 0x7e + 0x7f + 0xfd);
}

int main() {
  rounding<<<1, 1>>>(1);
  conversions<<<1, 1>>>(1);
  bits<<<1, 1>>>(1);
  packed<<<1, 1>>>(0x7f80ff05, 0x01010205);
  return verdict();
}
