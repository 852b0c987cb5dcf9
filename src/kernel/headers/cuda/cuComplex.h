/* Complex numbers as pairs. */
#ifndef ACCELSCOPE_CUDA_COMPLEX_H
#define ACCELSCOPE_CUDA_COMPLEX_H

#include <math.h>
#include <vector_functions.h>

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define ACCELSCOPE_COMPLEX(Pair, Real, f)                                                          \
  ACCELSCOPE_ANYWHERE Pair make_##Pair(Real real, Real imaginary) {                                \
    return make_##Real##2(real, imaginary);                                                        \
  }                                                                                                \
  ACCELSCOPE_ANYWHERE Real cuCreal##f(Pair a) { return a.x; }                                      \
  ACCELSCOPE_ANYWHERE Real cuCimag##f(Pair a) { return a.y; }                                      \
  ACCELSCOPE_ANYWHERE Real cuCabs##f(Pair a) { return hypot##f(a.x, a.y); }                        \
  ACCELSCOPE_ANYWHERE Pair cuConj##f(Pair a) { return make_##Pair(a.x, -a.y); }                    \
  ACCELSCOPE_ANYWHERE Pair cuCadd##f(Pair a, Pair b) { return make_##Pair(a.x + b.x, a.y + b.y); } \
  ACCELSCOPE_ANYWHERE Pair cuCsub##f(Pair a, Pair b) { return make_##Pair(a.x - b.x, a.y - b.y); } \
  ACCELSCOPE_ANYWHERE Pair cuCmul##f(Pair a, Pair b) {                                             \
    return make_##Pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);                              \
  }                                                                                                \
  ACCELSCOPE_ANYWHERE Pair cuCfma##f(Pair a, Pair b, Pair c) {                                     \
    return cuCadd##f(cuCmul##f(a, b), c);                                                          \
  }                                                                                                \
  ACCELSCOPE_ANYWHERE Pair cuCdiv##f(Pair a, Pair b) {                                             \
    const Real length = cuCabs##f(b);                                                              \
    return cuCmul##f(make_##Pair(a.x / length, a.y / length),                                      \
                     make_##Pair(b.x / length, -b.y / length));                                    \
  }
ACCELSCOPE_COMPLEX(cuFloatComplex, float, f)
ACCELSCOPE_COMPLEX(cuDoubleComplex, double, )
#undef ACCELSCOPE_COMPLEX

ACCELSCOPE_ANYWHERE cuComplex make_cuComplex(float real, float imaginary) {
  return make_float2(real, imaginary);
}
ACCELSCOPE_ANYWHERE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) {
  return make_double2(a.x, a.y);
}
ACCELSCOPE_ANYWHERE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) {
  return make_float2((float)a.x, (float)a.y);
}

#endif
