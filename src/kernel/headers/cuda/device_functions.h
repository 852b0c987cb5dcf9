/* What kernels may call. */
#ifndef ACCELSCOPE_CUDA_DEVICE_FUNCTIONS_H
#define ACCELSCOPE_CUDA_DEVICE_FUNCTIONS_H

#ifdef __CUDA__
/* The device's overloads of the C library come before the host's declarations, whose
   using-declarations then bring both into std. */
#include <accelscope_cuda/libc.h>
#include <accelscope_cuda/libm.h>

/* nvcc includes all of these, and programs rely on it. */
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>
#include <utility>

/* These build on the above. */
#include <accelscope_cuda/atomics.h>
#include <accelscope_cuda/collectives.h>
#include <accelscope_cuda/float_intrinsics.h>
#include <accelscope_cuda/integer_intrinsics.h>
#include <accelscope_cuda/memory_intrinsics.h>
#include <accelscope_cuda/more_math.h>
#include <accelscope_cuda/simd_intrinsics.h>
#include <device_launch_parameters.h>
#endif

#endif
