/* threadIdx, blockIdx, blockDim, gridDim and warpSize. */
#ifndef ACCELSCOPE_CUDA_DEVICE_LAUNCH_PARAMETERS_H
#define ACCELSCOPE_CUDA_DEVICE_LAUNCH_PARAMETERS_H

#include <vector_types.h>

#ifdef __CUDA__
/* Clang's own cannot be copied, as `auto at = threadIdx` does. The pass knows these by their names.
 */
#define ACCELSCOPE_AXIS(axis, source)                     \
  __declspec(property(get = __get_##axis)) unsigned axis; \
  static __device__ unsigned __get_##axis() { return __nvvm_read_ptx_sreg_##source##_##axis(); }
#define ACCELSCOPE_BUILT_IN(name, source)                        \
  struct __cuda_builtin_##name##_t {                             \
    ACCELSCOPE_AXIS(x, source)                                   \
    ACCELSCOPE_AXIS(y, source)                                   \
    ACCELSCOPE_AXIS(z, source)                                   \
    __device__ operator dim3() const { return dim3(x, y, z); }   \
    __device__ operator uint3() const { return uint3{x, y, z}; } \
  };                                                             \
  extern const __device__ __attribute__((weak)) __cuda_builtin_##name##_t name;
ACCELSCOPE_BUILT_IN(threadIdx, tid)
ACCELSCOPE_BUILT_IN(blockIdx, ctaid)
ACCELSCOPE_BUILT_IN(blockDim, ntid)
ACCELSCOPE_BUILT_IN(gridDim, nctaid)
#undef ACCELSCOPE_BUILT_IN
#undef ACCELSCOPE_AXIS

__device__ const int warpSize = 32;
#endif

#endif
