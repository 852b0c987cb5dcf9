/* __half and __half2. */
#ifndef __CUDA_FP16_H__
#define __CUDA_FP16_H__

#include <cuda_runtime.h>

typedef struct __align__(2) {
  unsigned short x;
} __half_raw;
typedef struct __align__(4) {
  unsigned short x, y;
} __half2_raw;

#ifdef __cplusplus
namespace __accelscope {

struct half_format {
  static __host__ __device__ float widen(unsigned short bits) {
    return __builtin_bit_cast(_Float16, bits);
  }
  static __host__ __device__ unsigned short nearest(float value) {
    return __builtin_bit_cast(unsigned short, (_Float16)value);
  }
};

}  // namespace __accelscope

#define ACCELSCOPE_NARROW __half
#define ACCELSCOPE_PAIR __half2
#define ACCELSCOPE_NARROW_RAW __half_raw
#define ACCELSCOPE_PAIR_RAW __half2_raw
#define ACCELSCOPE_NAMED(before, after) before##half##after
#define ACCELSCOPE_NAMED_TWICE(before, between, after) before##half##between##half##after
#ifndef __CUDA_NO_HALF_CONVERSIONS__
#define ACCELSCOPE_WITH_CONVERSIONS
#endif
#ifndef __CUDA_NO_HALF_OPERATORS__
#define ACCELSCOPE_WITH_OPERATORS
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define ACCELSCOPE_WITH_PAIR_OPERATORS
#endif
#include <accelscope_cuda/narrow_float.h>

#ifndef CUDA_NO_HALF
typedef __half half;
typedef __half2 half2;
#endif
typedef __half nv_half, __nv_half;
typedef __half2 nv_half2, __nv_half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#endif

#endif
