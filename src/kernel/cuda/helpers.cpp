// What the headers leave to the library. See `accelscope_cuda/helpers.h`.

#include <accelscope_cuda/helpers.h>

#include <array>
#include <cfenv>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernel/executor/worker.h"

using __accelscope::Arithmetic;
using __accelscope::Rounding;

namespace {

/// The extra bits make up for the steps in between.
using Wide = long double;

constexpr Wide pi = std::numbers::pi_v<Wide>;
constexpr Wide inverse_root_pi = std::numbers::inv_sqrtpi_v<Wide>;

template <class Real>
Real compute(Arithmetic operation, Real x, Real y, Real z) {
  switch (operation) {
    case Arithmetic::add:
      return x + y;
    case Arithmetic::multiply:
      return x * y;
    case Arithmetic::divide:
      return x / y;
    case Arithmetic::square_root:
      return std::sqrt(x);
    case Arithmetic::fused:
      break;
  }
  return std::fma(x, y, z);
}

template <class Real>
Real rounded(Arithmetic operation, Rounding rounding, Real x, Real y, Real z) {
  constexpr std::array modes{FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
  // Volatile, so that the arithmetic stays between the two changes of mode.
  const volatile Real first = x;
  const int before = std::fegetround();
  std::fesetround(modes.at(static_cast<std::size_t>(rounding)));
  const volatile Real result = compute<Real>(operation, first, y, z);
  std::fesetround(before);
  return result;
}

/// Newton's method, from a `guess` that is close enough for it to converge.
Wide solve(Wide guess, auto step) {
  for (int round = 0; round < 8; ++round) guess -= step(guess);
  return guess;
}

/// For |y| up to 1/2.
Wide central_erfinv(Wide y) {
  return solve(y,
               [&](Wide x) { return (std::erf(x) - y) * std::exp(x * x) / (2 * inverse_root_pi); });
}

/// For y up to 1/2. The logarithm of erfc is nearly a parabola.
Wide tail_erfcinv(Wide y) {
  if (y == 0) return std::numeric_limits<Wide>::infinity();
  return solve(std::sqrt(-std::log(y)), [&](Wide x) {
    const Wide tail = std::erfc(x);
    return -std::log(tail / y) * tail * std::exp(x * x) / (2 * inverse_root_pi);
  });
}

}  // namespace

float __accelscope_rounded_float(Arithmetic operation, Rounding rounding, float x, float y,
                                 float z) {
  return rounded(operation, rounding, x, y, z);
}

double __accelscope_rounded_double(Arithmetic operation, Rounding rounding, double x, double y,
                                   double z) {
  return rounded(operation, rounding, x, y, z);
}

double __accelscope_sinpi(double x) {
  Wide turn = std::remainder(x, 2.0);
  if (std::abs(turn) > 0.5L) turn = std::copysign(1.0L, turn) - turn;
  return turn == 0 ? std::copysign(0.0, x) : static_cast<double>(std::sin(pi * turn));
}

double __accelscope_cospi(double x) {
  return static_cast<double>(std::sin(pi * (0.5L - std::abs(std::remainder(x, 2.0)))));
}

double __accelscope_erfinv(double x) {
  if (std::abs(x) <= 0.5) return static_cast<double>(central_erfinv(x));
  return std::copysign(static_cast<double>(tail_erfcinv(1 - std::abs(x))), x);
}

double __accelscope_erfcinv(double x) {
  return x < 0.5 ? static_cast<double>(tail_erfcinv(x)) : __accelscope_erfinv(1 - x);
}

double __accelscope_erfcx(double x) {
  const Wide wide = x;
  if (!(x > 10)) return static_cast<double>(std::exp(wide * wide) * std::erfc(wide));
  Wide fraction = wide;
  for (int depth = 24; depth > 0; --depth) fraction = wide + (depth / (2 * fraction));
  return static_cast<double>(inverse_root_pi / fraction);
}

double __accelscope_normcdf(double x) {
  return static_cast<double>(std::erfc(-x / std::numbers::sqrt2_v<Wide>) / 2);
}

double __accelscope_bessel_i(int order, double x) {
  const Wide half = static_cast<Wide>(x) / 2;
  Wide term = order == 0 ? 1 : half;
  Wide sum = term;
  for (int index = 1; std::abs(term) > std::abs(sum) * std::numeric_limits<Wide>::epsilon();
       ++index) {
    term *= half * half / index / (index + order);
    sum += term;
  }
  return static_cast<double>(sum);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void __accelscope_require_cooperative(
    accelscope::kernel::Site* site) {
  using namespace accelscope::kernel;
  Worker& worker = Worker::current();
  if (worker.launch().shape.is_cooperative) return;
  worker.report(
      *site, {.kind = accelscope::FindingKind::barrier_divergence,
              .cause = "grid",
              .message = "the grid cannot meet at a barrier, since this launch is not cooperative",
              .help = "launch the kernel with `cudaLaunchCooperativeKernel`"});
  throw Stop{Outcome::trap};
}

int __accelscope_is_cooperative() {
  return accelscope::kernel::Worker::current().launch().shape.is_cooperative ? 1 : 0;
}
