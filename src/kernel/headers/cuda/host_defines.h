/* CUDA's specifiers. Outside CUDA source files they mean nothing. */
#ifndef ACCELSCOPE_CUDA_HOST_DEFINES_H
#define ACCELSCOPE_CUDA_HOST_DEFINES_H

#include <accelscope_device.h>

#ifdef __CUDA__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device, annotate("managed")))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...) _Pragma("GCC error \"accelscope cc does not support clusters\"")
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#endif

/* These change how fast a GPU runs the code, and not what it computes. */
#define __grid_constant__
#define __maxnreg__(count)
#define __inline_hint__

#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define CUDARTAPI
#define CUDART_CB

#ifdef __cplusplus
#define ACCELSCOPE_DEFAULT(value) = value
#else
#define ACCELSCOPE_DEFAULT(value)
#endif

#define ACCELSCOPE_ON_DEVICE static __inline__ __device__
#define ACCELSCOPE_ANYWHERE static __inline__ __host__ __device__

#endif
