/* The runtime API, and in a CUDA source file all that kernels may call with no further include. */
#ifndef __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_H__

#include <accelscope_cuda/unsupported.h>
#include <cuda_runtime_api.h>
#include <vector_functions.h>

#ifdef __cplusplus
#include <accelscope_cuda/overloads.h>
#endif

#include <device_functions.h>

#endif
