/* threadIdx, blockIdx, blockDim, gridDim and warpSize. */
#ifndef ACCELSCOPE_CUDA_DEVICE_LAUNCH_PARAMETERS_H
#define ACCELSCOPE_CUDA_DEVICE_LAUNCH_PARAMETERS_H

#include <vector_types.h>

#ifdef __CUDA__
#include <__clang_cuda_builtin_vars.h>

#define ACCELSCOPE_CONVERSIONS(name)                                                           \
  __device__ inline __cuda_builtin_##name##_t::operator dim3() const { return dim3(x, y, z); } \
  __device__ inline __cuda_builtin_##name##_t::operator uint3() const { return uint3{x, y, z}; }
ACCELSCOPE_CONVERSIONS(threadIdx)
ACCELSCOPE_CONVERSIONS(blockIdx)
ACCELSCOPE_CONVERSIONS(blockDim)
ACCELSCOPE_CONVERSIONS(gridDim)
#undef ACCELSCOPE_CONVERSIONS
#endif

#endif
