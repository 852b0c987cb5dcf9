/* Atomics and fences. The checkers treat every scope as the widest. */
#ifndef ACCELSCOPE_CUDA_ATOMICS_H
#define ACCELSCOPE_CUDA_ATOMICS_H

#include <vector_types.h>

ACCELSCOPE_ON_DEVICE void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
ACCELSCOPE_ON_DEVICE void __threadfence_block() { __threadfence(); }
ACCELSCOPE_ON_DEVICE void __threadfence_system() { __threadfence(); }

namespace __accelscope {

template <class Value>
__device__ Value exchange(Value* address, Value value) {
  Value old;
  __atomic_exchange(address, &value, &old, __ATOMIC_RELAXED);
  return old;
}

template <class Value>
__device__ Value compare_and_swap(Value* address, Value expected, Value value) {
  __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

ACCELSCOPE_ON_DEVICE float add_to(float* address, float value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}

}  // namespace __accelscope

#define ACCELSCOPE_SCOPES(Value, name, parameters, ...)                      \
  ACCELSCOPE_ON_DEVICE Value name parameters { return __VA_ARGS__; }         \
  ACCELSCOPE_ON_DEVICE Value name##_block parameters { return __VA_ARGS__; } \
  ACCELSCOPE_ON_DEVICE Value name##_system parameters { return __VA_ARGS__; }
#define ACCELSCOPE_ATOMIC(Value, name, ...) \
  ACCELSCOPE_SCOPES(Value, name, (Value * address, Value value), __VA_ARGS__)
#define ACCELSCOPE_FETCH(Value, name, operation) \
  ACCELSCOPE_ATOMIC(Value, name, __atomic_fetch_##operation(address, value, __ATOMIC_RELAXED))
#define ACCELSCOPE_CAS(Value)                                                         \
  ACCELSCOPE_SCOPES(Value, atomicCAS, (Value * address, Value expected, Value value), \
                    __accelscope::compare_and_swap(address, expected, value))
#define ACCELSCOPE_ORDER_AND_BITS(Value)  \
  ACCELSCOPE_FETCH(Value, atomicMin, min) \
  ACCELSCOPE_FETCH(Value, atomicMax, max) \
  ACCELSCOPE_FETCH(Value, atomicAnd, and) \
  ACCELSCOPE_FETCH(Value, atomicOr, or)   \
  ACCELSCOPE_FETCH(Value, atomicXor, xor)
#define ACCELSCOPE_ADD_AND_EXCHANGE(Value) \
  ACCELSCOPE_FETCH(Value, atomicAdd, add)  \
  ACCELSCOPE_ATOMIC(Value, atomicExch, __accelscope::exchange(address, value))

ACCELSCOPE_ORDER_AND_BITS(int)
ACCELSCOPE_ORDER_AND_BITS(unsigned)
ACCELSCOPE_ORDER_AND_BITS(long long)
ACCELSCOPE_ORDER_AND_BITS(unsigned long long)
ACCELSCOPE_ADD_AND_EXCHANGE(int)
ACCELSCOPE_ADD_AND_EXCHANGE(unsigned)
ACCELSCOPE_ADD_AND_EXCHANGE(unsigned long long)
ACCELSCOPE_ADD_AND_EXCHANGE(float)
ACCELSCOPE_CAS(unsigned short)
ACCELSCOPE_CAS(int)
ACCELSCOPE_CAS(unsigned)
ACCELSCOPE_CAS(unsigned long long)
ACCELSCOPE_FETCH(int, atomicSub, sub)
ACCELSCOPE_FETCH(unsigned, atomicSub, sub)
ACCELSCOPE_ATOMIC(unsigned, atomicInc, __nvvm_atom_inc_gen_ui(address, value))
ACCELSCOPE_ATOMIC(unsigned, atomicDec, __nvvm_atom_dec_gen_ui(address, value))

/* Programs bring their own where the architecture lacks these. */
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
ACCELSCOPE_FETCH(double, atomicAdd, add)
#endif
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
ACCELSCOPE_ATOMIC(float2, atomicAdd,
                  {__accelscope::add_to(&address->x, value.x),
                   __accelscope::add_to(&address->y, value.y)})
ACCELSCOPE_ATOMIC(float4, atomicAdd,
                  {__accelscope::add_to(&address->x, value.x),
                   __accelscope::add_to(&address->y, value.y),
                   __accelscope::add_to(&address->z, value.z),
                   __accelscope::add_to(&address->w, value.w)})
#endif

#undef ACCELSCOPE_ADD_AND_EXCHANGE
#undef ACCELSCOPE_ORDER_AND_BITS
#undef ACCELSCOPE_CAS
#undef ACCELSCOPE_FETCH
#undef ACCELSCOPE_ATOMIC
#undef ACCELSCOPE_SCOPES

#endif
