// The error that each wrong call gets.
#include <cassert>
#include <cstring>

#include "expect.h"

#define FAILS(call, error) \
  EQUAL(call, error);      \
  EQUAL(cudaGetLastError(), error)
#define REFUSED(error, ...) \
  __VA_ARGS__;              \
  FAILS(cudaPeekAtLastError(), error)

// CUDA 13 changed the error for a bad grid or block.
constexpr cudaError_t bad_shape =
    CUDART_VERSION < 13000 ? cudaErrorInvalidConfiguration : cudaErrorInvalidValue;

__device__ int table[4];

__global__ void never() { EXPECT(false); }
__global__ void __launch_bounds__(64) bounded() { EXPECT(false); }
__global__ void asserts(int value) { assert(value == 0); }
__global__ void traps() { __trap(); }

void launches() {
  REFUSED(bad_shape, never<<<0, 1>>>());
  REFUSED(bad_shape, never<<<1, 1025>>>());
  REFUSED(bad_shape, never<<<1, dim3(32, 32, 2)>>>());
  REFUSED(bad_shape, never<<<1, dim3(1, 1, 65)>>>());
  REFUSED(bad_shape, never<<<dim3(1, 65536), 1>>>());
  REFUSED(cudaErrorInvalidValue, never<<<1, 1, 49153>>>());
  REFUSED(cudaErrorInvalidValue, bounded<<<1, 65>>>());
  FAILS(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(never), 100000, 1024, nullptr),
        cudaErrorCooperativeLaunchTooLarge);
  FAILS(cudaFuncSetAttribute(never, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20),
        cudaErrorInvalidValue);
  OK(cudaGetLastError());
}

void memory() {
  char host[64] = {};
  char* device = nullptr;
  FAILS(cudaMalloc(&device, size_t{1} << 50), cudaErrorMemoryAllocation);
  FAILS(cudaMalloc(nullptr, 4), cudaErrorInvalidValue);
  OK(cudaMalloc(&device, 0));
  EXPECT(device == nullptr);
  OK(cudaMalloc(&device, 32));
  FAILS(cudaMemcpy(device, host, 33, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  FAILS(cudaMemcpy(host, host + 8, 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  FAILS(cudaMemcpy(device, host, 8, static_cast<cudaMemcpyKind>(7)),
        cudaErrorInvalidMemcpyDirection);
  FAILS(cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyHostToDevice), cudaErrorInvalidPitchValue);
  FAILS(cudaMemset(host, 0, 8), cudaErrorInvalidValue);
  FAILS(cudaMemcpyToSymbol(host, host, 4), cudaErrorInvalidSymbol);
  FAILS(cudaMemcpyToSymbol(table, host, 8, 12), cudaErrorInvalidValue);
  FAILS(cudaHostUnregister(host), cudaErrorHostMemoryNotRegistered);
  FAILS(cudaFree(device + 1), cudaErrorInvalidValue);
  FAILS(cudaFreeHost(device), cudaErrorInvalidValue);
  OK(cudaFree(device));
  FAILS(cudaFree(device), cudaErrorInvalidValue);
}

void handles() {
  cudaEvent_t timed = nullptr, untimed = nullptr;
  float milliseconds = 0;
  FAILS(cudaSetDevice(99), cudaErrorInvalidDevice);
  OK(cudaEventCreate(&timed));
  OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  FAILS(cudaEventElapsedTime(&milliseconds, timed, timed), cudaErrorInvalidResourceHandle);
  OK(cudaEventRecord(timed));
  OK(cudaEventRecord(untimed));
  OK(cudaDeviceSynchronize());
  FAILS(cudaEventElapsedTime(&milliseconds, timed, untimed), cudaErrorInvalidResourceHandle);
  FAILS(cudaEventRecord(nullptr), cudaErrorInvalidResourceHandle);
  EXPECT(strcmp(cudaGetErrorName(cudaErrorAssert), "cudaErrorAssert") == 0);
  EXPECT(strcmp(cudaGetErrorString(cudaErrorInvalidValue), "invalid argument") == 0);
}

/// After a kernel has died, nothing works until a reset.
void stays(cudaError_t error) {
  void* device = nullptr;
  OK(cudaGetLastError());
  FAILS(cudaDeviceSynchronize(), error);
  FAILS(cudaMalloc(&device, 4), error);
  REFUSED(error, never<<<1, 1>>>());
  OK(cudaDeviceReset());
}

int main(int count, char** words) {
  if (count == 1) {
    launches();
    memory();
    handles();
    return verdict();
  }
  const bool by_trap = strcmp(words[1], "trap") == 0;
  by_trap ? traps<<<1, 1>>>() : asserts<<<1, 1>>>(1);
  stays(by_trap ? cudaErrorLaunchFailure : cudaErrorAssert);
  printf("%u checks, %u failed\n", host_tally.checks, host_tally.failures);
  return host_tally.failures == 0 ? 0 : 1;
}
