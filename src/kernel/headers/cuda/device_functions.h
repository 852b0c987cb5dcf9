/* What kernels may call. */
#ifndef ACCELSCOPE_CUDA_DEVICE_FUNCTIONS_H
#define ACCELSCOPE_CUDA_DEVICE_FUNCTIONS_H

#ifdef __CUDA__
#include <accelscope_cuda/libc.h>

#include <accelscope_cuda/atomics.h>
#include <accelscope_cuda/collectives.h>
#include <device_launch_parameters.h>
#endif

#endif
