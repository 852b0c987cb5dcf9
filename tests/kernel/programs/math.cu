// The math library, against the host's in long double and against identities.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include <cuComplex.h>
#include <math_constants.h>

#include "expect.h"

#define UNARY(row)                                                                                \
  row(acos) row(asin) row(asinh) row(atan) row(atanh) row(cbrt) row(ceil) row(cos) row(cosh)      \
      row(erf) row(erfc) row(exp) row(exp2) row(expm1) row(fabs) row(floor) row(lgamma) row(log)  \
          row(log10) row(log1p) row(log2) row(logb) row(nearbyint) row(rint) row(round) row(sin)  \
              row(sinh) row(sqrt) row(tan) row(tanh) row(tgamma) row(trunc) row(ilogb) row(lrint) \
                  row(lround) row(llrint) row(llround)
#define BINARY(row)                                                                    \
  row(atan2) row(copysign) row(fdim) row(fmax) row(fmin) row(fmod) row(hypot) row(pow) \
      row(remainder)

constexpr double single = 2e-6;
constexpr double twice = 4e-15;

#define ON_DEVICE(name, ...)                        \
  {                                                 \
    using Real = float;                             \
    NEAR(name##f(__VA_ARGS__), *wanted, single);    \
    NEAR(std::name(__VA_ARGS__), *wanted, single);  \
  }                                                 \
  {                                                 \
    using Real = double;                            \
    NEAR(name(__VA_ARGS__), *wanted, twice);        \
    NEAR(std::name(__VA_ARGS__), *wanted++, twice); \
  }
#define UNARY_ON_DEVICE(name) ON_DEVICE(name, Real(x))
#define BINARY_ON_DEVICE(name) ON_DEVICE(name, Real(x), Real(y))

__global__ void standard(float x, float y,
                         const double* wanted){UNARY(UNARY_ON_DEVICE) BINARY(BINARY_ON_DEVICE)}

__global__ void with_results(float x) {
  int whole = 0;
  float part = 0;
  double sine = 0, cosine = 0;
  EQUAL(frexpf(x, &whole), 0.65625F);
  EQUAL(whole, 4);
  EQUAL(std::frexp(-DBL_MIN / 4, &whole), -0.5);
  EQUAL(whole, -1023);
  EQUAL(std::modf(-x, &part), -0.5F);
  EQUAL(part, -10);
  EQUAL(remquof(x, -4, &whole), -1.5F);
  EQUAL(whole, -3);
  sincos(static_cast<double>(x), &sine, &cosine);
  NEAR(sine / cosine, tan(10.5), twice);
  sincospi(static_cast<double>(x), &sine, &cosine);
  EXPECT(sine == 1 && cosine == 0);
  EQUAL(ldexpf(x, 2), 42);
  EQUAL(scalbn(static_cast<double>(x), -1), 5.25);
  EQUAL(fmaf(x, 2, 1), 22);
  EQUAL(nextafterf(1, x), 1 + FLT_EPSILON);
  EQUAL(std::pow(x, 2), 110.25);
  EXPECT(isnan(sqrtf(-x)) && std::isinf(x / 0.0F) && isfinite(x) && signbit(-x));
  EXPECT(isnan(CUDART_NAN_F) && isinf(CUDART_INF));
}

__global__ void additions(double x) {
  const float coordinates[] = {1, 2, 2, 4};
  NEAR(rsqrt(x), 2, twice);
  NEAR(rsqrtf(x), 2, single);
  NEAR(rcbrt(x / 2), 2, twice);
  NEAR(exp10(8 * x), 100, twice);
  NEAR(acosh(1 + x), CUDART_LN2, twice);
  NEAR(sinpi(x), CUDART_SQRT_HALF, twice);
  NEAR(cospif(1 + x), -CUDART_SQRT_HALF, single);
  NEAR(normcdf(4 * x), 0.8413447460685429, twice);
  NEAR(normcdfinv(0.975), 1.959963984540054, twice);
  NEAR(erfcx(4 * x), 0.427583576155807, twice);
  NEAR(erfcx(48 * x), exp(144.0) * erfc(12.0), twice);
  NEAR(cyl_bessel_i0(4 * x), 1.2660658777520084, twice);
  NEAR(cyl_bessel_i1(-4 * x), -0.565159103992485, twice);
  NEAR(j0(4 * x), 0.7651976865579666, twice);
  NEAR(y1f(4 * x), -0.7812128213002887, single);
  NEAR(norm3d(1, 2, 8 * x), 3, twice);
  NEAR(rnorm4df(1, 2, 2, 4), 0.2, single);
  NEAR(normf(4, coordinates), 5, single);
  NEAR(rhypot(3, 16 * x), 0.2, twice);
  for (double y = 0.999; y > 1e-200; y *= y) {
    NEAR(erf(erfinv(-y)), -y, twice);
    NEAR(erfc(erfcinv(y)), y, 1e-12);
  }
  EXPECT(isinf(erfinv(4 * x)) && isnan(erfinv(8 * x)));

  NEAR(__expf(x), exp(x), single);
  NEAR(__logf(x), log(x), single);
  NEAR(__sinf(x), sin(x), 2 * single);
  NEAR(__powf(x, 1.5F), 0.125, single);
  NEAR(__fdividef(1, x), 4, single);
  EXPECT(__saturatef(-x) == 0 && __saturatef(x) == x && __saturatef(8 * x) == 1);
}

__global__ void orders(int negative) {
  EQUAL(min(negative, 2), -3);
  EQUAL(min(negative, 2U), 2);
  EQUAL(max(negative * 1LL, 2LL), 2);
  EQUAL(max(CUDART_NAN_F, 2.0F), 2);
  EQUAL(min(1.5F, 2.0), 1.5);
  EQUAL(std::max(negative, -7), -3);
  EQUAL(abs(negative), 3);
  EQUAL(std::abs(negative * 0.5F), 1.5);
  EQUAL(llabs(negative * (1LL << 40)), 3LL << 40);
}

__global__ void complex_numbers(float two) {
  const cuFloatComplex a = make_cuFloatComplex(1, two), b = make_cuFloatComplex(3, -4);
  const cuFloatComplex product = cuCmulf(a, b), quotient = cuCdivf(product, b);
  EXPECT(cuCrealf(product) == 11 && cuCimagf(product) == 2);
  NEAR(cuCabsf(b), 5, single);
  NEAR(quotient.x, 1, single);
  NEAR(quotient.y, 2, single);
}

int main() {
  double* wanted = nullptr;
  OK(cudaMallocManaged(&wanted, 100 * sizeof(double)));
  for (const float x : {0.3F, 0.5F, 0.8125F}) {
    const float y = 0.21F;
    double* next = wanted;
#define UNARY_ON_HOST(name) *next++ = name##l(x);
#define BINARY_ON_HOST(name) *next++ = name##l(x, y);
    UNARY(UNARY_ON_HOST)
    BINARY(BINARY_ON_HOST)
    standard<<<1, 1>>>(x, y, wanted);
    OK(cudaDeviceSynchronize());
  }
  OK(cudaFree(wanted));
  with_results<<<1, 1>>>(10.5F);
  additions<<<1, 1>>>(0.25);
  orders<<<1, 1>>>(-3);
  complex_numbers<<<1, 1>>>(2);
  NEAR(rsqrtf(0.25F), 2, single);
  EQUAL(max(1, 2), 2);
  return verdict();
}
