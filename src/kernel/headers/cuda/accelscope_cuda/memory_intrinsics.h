/* Loads and stores with hints for the caches. */
#ifndef ACCELSCOPE_CUDA_MEMORY_INTRINSICS_H
#define ACCELSCOPE_CUDA_MEMORY_INTRINSICS_H

#include <host_defines.h>

namespace __accelscope {

/* Keeps a parameter out of deduction, so that its argument may be converted. */
template <class Value>
struct Given {
  using Type = Value;
};

}  // namespace __accelscope

#define ACCELSCOPE_LOAD(name)                   \
  template <class Value>                        \
  __device__ Value name(const Value* address) { \
    return *address;                            \
  }
#define ACCELSCOPE_STORE(name)                                                            \
  template <class Value>                                                                  \
  __device__ void name(Value* address, typename __accelscope::Given<Value>::Type value) { \
    *address = value;                                                                     \
  }
ACCELSCOPE_LOAD(__ldg)
ACCELSCOPE_LOAD(__ldca)
ACCELSCOPE_LOAD(__ldcg)
ACCELSCOPE_LOAD(__ldcs)
ACCELSCOPE_LOAD(__ldcv)
ACCELSCOPE_LOAD(__ldlu)
ACCELSCOPE_STORE(__stcg)
ACCELSCOPE_STORE(__stcs)
ACCELSCOPE_STORE(__stwb)
ACCELSCOPE_STORE(__stwt)
#undef ACCELSCOPE_STORE
#undef ACCELSCOPE_LOAD

#endif
