// Ascend C's additions to the language. Every Ascend C source begins with this.
#pragma once

#include <accelscope_device.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

// Clang's own <algorithm> and <new> need these. A kernel that reaches the two is refused.
#define __device__ ACCELSCOPE_DEVICE
extern "C" ACCELSCOPE_DEVICE void* malloc(size_t) noexcept;
extern "C" ACCELSCOPE_DEVICE void free(void*) noexcept;

// One of these declares a kernel or a function of the device, by what stands beside it.
// The driver resolves them.
#define __global__ __accelscope_global__
#define __aicore__ __accelscope_aicore__
#define __vector__ __accelscope_aicore__
#define __cube__ __accelscope_cube__
#define __mix__(cubes, vectors) __accelscope_mix_##cubes
#define __accelscope_mix_0 __accelscope_aicore__
#define __accelscope_mix_1 \
  __accelscope_aicore__ ACCELSCOPE_UNSUPPORTED("kernels that mix cube and vector cores")
#define __host__ __attribute__((host))
#define __simd_vf__ ACCELSCOPE_DEVICE ACCELSCOPE_UNSUPPORTED("register-based vector functions")
#define __simd_callee__ __simd_vf__
#define __simt_vf__ ACCELSCOPE_DEVICE ACCELSCOPE_UNSUPPORTED("SIMT functions")
#define __simt_callee__ __simt_vf__
#define __aicpu__ ACCELSCOPE_UNSUPPORTED("AI CPU kernels")
#define __forceinline__ inline
// Cores here never wait for a turn, so there is nothing to schedule.
#define __schedmode__(mode)

// An address says by itself which memory it is in.
#define __gm__
#define __ubuf__
#define __cbuf__
#define __local_mem__
#define GM_ADDR uint8_t*

// The chip is an Atlas A2.
#ifndef __NPU_ARCH__
#define __NPU_ARCH__ 2201
#elif __NPU_ARCH__ != 2201
#error "accelscope cc does not support any Ascend architecture but dav-2201"
#endif
#define __CCE_AICORE__ 220

#include <accelscope/named_launch.h>
#include <accelscope/numbers.h>

namespace __accelscope::ascend {

struct Extents {
  unsigned x, y, z;
};

// The second argument of <<<...>>> is reserved on this chip: null, or a size that it ignores.
struct Reserved {
  template <class T>
  constexpr Reserved(T) {}
};

}  // namespace __accelscope::ascend

extern "C" {
unsigned accelscope_push_launch(unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, size_t,
                                void*);
int cudaLaunchKernel(const void*, __accelscope::ascend::Extents, __accelscope::ascend::Extents,
                     void**, size_t, void*);
}

inline unsigned __cudaPushCallConfiguration(unsigned blocks,
                                            __accelscope::ascend::Reserved = nullptr,
                                            void* stream = nullptr) {
  return accelscope_push_launch(blocks, 1, 1, 1, 1, 1, 0, stream);
}
