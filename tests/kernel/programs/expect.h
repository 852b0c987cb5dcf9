// For programs that check themselves, under `accelscope cc` and under nvcc alike.
#pragma once

#include <cstdio>

struct Tally {
  unsigned checks;
  unsigned failures;
};

__device__ Tally device_tally;
static Tally host_tally;

__host__ __device__ __noinline__ void expect(bool holds, int line, const char* what,
                                             double actual = 0, double wanted = 0) {
#ifdef __CUDA_ARCH__
  atomicAdd(&device_tally.checks, 1U);
  if (holds || atomicAdd(&device_tally.failures, 1U) >= 200) return;
#else
  ++host_tally.checks;
  if (holds || host_tally.failures++ >= 200) return;
#endif
  printf("line %d: %s: got %.17g, wanted %.17g\n", line, what, actual, wanted);
}

template <class Actual, class Wanted>
__host__ __device__ void expect_equal(Actual actual, Wanted wanted, int line, const char* what) {
  expect(actual == static_cast<Actual>(wanted), line, what, static_cast<double>(actual),
         static_cast<double>(wanted));
}

__host__ __device__ __noinline__ void expect_near(double actual, double wanted, double share,
                                                  int line, const char* what) {
  expect(actual == wanted || fabs(actual - wanted) <= share * fabs(wanted), line, what, actual,
         wanted);
}

#define EXPECT(...) expect(static_cast<bool>(__VA_ARGS__), __LINE__, #__VA_ARGS__)
#define EQUAL(actual, wanted) expect_equal(actual, wanted, __LINE__, #actual)
#define NEAR(actual, wanted, share) expect_near(actual, wanted, share, __LINE__, #actual)
#define OK(...) expect_equal((__VA_ARGS__), cudaSuccess, __LINE__, #__VA_ARGS__)

/// Prints the tally, and returns the program's exit status.
inline int verdict() {
  Tally device{};
  OK(cudaGetLastError());
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpyFromSymbol(&device, device_tally, sizeof device));
  const unsigned failures = host_tally.failures + device.failures;
  printf("%u checks, %u failed\n", host_tally.checks + device.checks, failures);
  return failures == 0 ? 0 : 1;
}
