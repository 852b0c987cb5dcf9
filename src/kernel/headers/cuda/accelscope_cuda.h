/* Comes before every CUDA source file, as cuda_runtime.h does under nvcc. */
#ifndef ACCELSCOPE_CUDA_H
#define ACCELSCOPE_CUDA_H

#ifndef __CUDACC__
#define __CUDACC__ 1
#endif
#ifndef __NVCC__
#define __NVCC__ 1
#endif
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define __CUDACC_VER_BUILD__ 0

#include <cuda_runtime.h>

#endif
