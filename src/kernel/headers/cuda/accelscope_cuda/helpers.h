/* What the library computes for the headers. It is not for programs to call. */
#ifndef ACCELSCOPE_CUDA_HELPERS_H
#define ACCELSCOPE_CUDA_HELPERS_H

#include <host_defines.h>

namespace __accelscope {

/* Named as the intrinsics' suffixes are: to nearest, towards zero, up and down. */
enum class Rounding { rn, rz, ru, rd };
enum class Arithmetic { add, multiply, divide, square_root, fused };

}  // namespace __accelscope

#define ACCELSCOPE_HELPER \
  extern "C" __host__ __device__ __attribute__((const, visibility("default")))

ACCELSCOPE_HELPER float __accelscope_rounded_float(__accelscope::Arithmetic operation,
                                                   __accelscope::Rounding rounding, float x,
                                                   float y, float z);
ACCELSCOPE_HELPER double __accelscope_rounded_double(__accelscope::Arithmetic operation,
                                                     __accelscope::Rounding rounding, double x,
                                                     double y, double z);

ACCELSCOPE_HELPER double __accelscope_sinpi(double x);
ACCELSCOPE_HELPER double __accelscope_cospi(double x);
ACCELSCOPE_HELPER double __accelscope_erfinv(double x);
ACCELSCOPE_HELPER double __accelscope_erfcinv(double x);
ACCELSCOPE_HELPER double __accelscope_erfcx(double x);
ACCELSCOPE_HELPER double __accelscope_normcdf(double x);
ACCELSCOPE_HELPER double __accelscope_bessel_i(int order, double x);

#undef ACCELSCOPE_HELPER

extern "C" __device__ __attribute__((visibility("default"))) int __accelscope_is_cooperative();

#endif
