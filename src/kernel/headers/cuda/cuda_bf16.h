/* __nv_bfloat16 and __nv_bfloat162. */
#ifndef __CUDA_BF16_H__
#define __CUDA_BF16_H__

#include <cuda_fp16.h>

typedef struct __align__(2) {
  unsigned short x;
} __nv_bfloat16_raw;
typedef struct __align__(4) {
  unsigned short x, y;
} __nv_bfloat162_raw;

#ifdef __cplusplus
namespace __accelscope {

struct bfloat16_format {
  static __host__ __device__ float widen(unsigned short bits) {
    return __builtin_bit_cast(float, (unsigned)bits << 16);
  }
  static __host__ __device__ unsigned short nearest(float value) {
    const unsigned bits = __builtin_bit_cast(unsigned, value);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

}  // namespace __accelscope

#define ACCELSCOPE_NARROW __nv_bfloat16
#define ACCELSCOPE_PAIR __nv_bfloat162
#define ACCELSCOPE_NARROW_RAW __nv_bfloat16_raw
#define ACCELSCOPE_PAIR_RAW __nv_bfloat162_raw
#define ACCELSCOPE_NAMED(before, after) before##bfloat16##after
#define ACCELSCOPE_NAMED_TWICE(before, between, after) before##bfloat16##between##bfloat16##after
#ifndef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define ACCELSCOPE_WITH_CONVERSIONS
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define ACCELSCOPE_WITH_OPERATORS
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define ACCELSCOPE_WITH_PAIR_OPERATORS
#endif
#include <accelscope_cuda/narrow_float.h>

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#endif

#endif
