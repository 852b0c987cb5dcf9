/* The parts of the C library that kernels may call. */
#ifndef ACCELSCOPE_CUDA_LIBC_H
#define ACCELSCOPE_CUDA_LIBC_H

#include <host_defines.h>
#include <stddef.h>

extern "C" {
__device__ int printf(const char* format, ...);
__device__ int vprintf(const char* format, const char* arguments);
}

ACCELSCOPE_ON_DEVICE void* malloc(size_t bytes) {
  return __accelscope_malloc(__accelscope_site(), bytes);
}
ACCELSCOPE_ON_DEVICE void free(void* block) { __accelscope_free(__accelscope_site(), block); }

ACCELSCOPE_ON_DEVICE void* memcpy(void* to, const void* from, size_t bytes) {
  __builtin_memcpy(to, from, bytes);
  return to;
}

ACCELSCOPE_ON_DEVICE void* memset(void* to, int value, size_t bytes) {
  __builtin_memset(to, value, bytes);
  return to;
}

ACCELSCOPE_ON_DEVICE long clock() { return __accelscope_clock(); }
ACCELSCOPE_ON_DEVICE long long clock64() { return __accelscope_clock(); }

/* What glibc's `assert` calls. */
ACCELSCOPE_ON_DEVICE __attribute__((noreturn)) void __assert_fail(const char* condition,
                                                                  const char* file, unsigned line,
                                                                  const char* function) {
  __accelscope_assert(condition, file, line, function);
}

ACCELSCOPE_ON_DEVICE __attribute__((noreturn)) void __trap() { __builtin_trap(); }
ACCELSCOPE_ON_DEVICE __attribute__((noreturn)) void __brkpt() { __builtin_trap(); }

#endif
