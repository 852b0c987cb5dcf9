/* Barriers, votes, shuffles, matches and reductions. */
#ifndef ACCELSCOPE_CUDA_COLLECTIVES_H
#define ACCELSCOPE_CUDA_COLLECTIVES_H

#include <device_launch_parameters.h>

namespace __accelscope {

ACCELSCOPE_ON_DEVICE unsigned lane() { return __nvvm_read_ptx_sreg_laneid(); }

template <class Value>
__device__ unsigned long long bits_of(Value value) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

/* `Value` has at most 8 bytes. */
template <class Value>
__device__ Value from_lane(unsigned mask, Value value, unsigned source) {
  const unsigned long long bits = __accelscope_wait(shuffle, mask, bits_of(value), source);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

/* The lane that each kind of shuffle reads, in a warp that is cut into segments of `width`. */
ACCELSCOPE_ON_DEVICE unsigned lane_at(int index, int width) {
  return (lane() & -width) | (index & (width - 1));
}

ACCELSCOPE_ON_DEVICE unsigned lane_below(unsigned distance, int width) {
  distance %= 32;
  return (lane() & (width - 1)) >= distance ? lane() - distance : lane();
}

ACCELSCOPE_ON_DEVICE unsigned lane_above(unsigned distance, int width) {
  distance %= 32;
  return (lane() & (width - 1)) + distance < (unsigned)width ? lane() + distance : lane();
}

ACCELSCOPE_ON_DEVICE unsigned lane_across(int flipped, int width) {
  const unsigned other = lane() ^ (flipped & 31);
  return other <= (lane() | (width - 1)) ? other : lane();
}

template <class Value, class Combine>
__device__ Value reduce_lanes(unsigned mask, Value value, Combine combine) {
  unsigned lanes = __accelscope_wait(ballot, mask, 1);
  if (lanes == ~0U) {
    for (unsigned step = 16; step != 0; step /= 2)
      value = combine(value, from_lane(mask, value, lane() ^ step));
    return value;
  }
  Value total = from_lane(mask, value, __builtin_ctz(lanes));
  while ((lanes &= lanes - 1) != 0)
    total = combine(total, from_lane(mask, value, __builtin_ctz(lanes)));
  return total;
}

}  // namespace __accelscope

/* Clang has a builtin of this name, which cannot be defined. */
ACCELSCOPE_ON_DEVICE void __accelscope_syncthreads() {
  __accelscope_wait(__accelscope::block_barrier);
}
#define __syncthreads __accelscope_syncthreads

ACCELSCOPE_ON_DEVICE int __syncthreads_count(int predicate) {
  return __accelscope_wait(__accelscope::block_count, 0, predicate != 0);
}
ACCELSCOPE_ON_DEVICE int __syncthreads_or(int predicate) {
  return __syncthreads_count(predicate) != 0;
}
ACCELSCOPE_ON_DEVICE int __syncthreads_and(int predicate) {
  return __syncthreads_count(!predicate) == 0;
}

ACCELSCOPE_ON_DEVICE void __syncwarp(unsigned mask = ~0U) {
  __accelscope_wait(__accelscope::warp_barrier, mask);
}
ACCELSCOPE_ON_DEVICE unsigned __activemask() {
  return __accelscope_wait(__accelscope::active_mask);
}
ACCELSCOPE_ON_DEVICE void __nanosleep(unsigned) { __accelscope_wait(__accelscope::turn); }

ACCELSCOPE_ON_DEVICE unsigned __ballot_sync(unsigned mask, int predicate) {
  return __accelscope_wait(__accelscope::ballot, mask, predicate != 0);
}
ACCELSCOPE_ON_DEVICE int __any_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
ACCELSCOPE_ON_DEVICE int __all_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, !predicate) == 0;
}
ACCELSCOPE_ON_DEVICE int __uni_sync(unsigned mask, int predicate) {
  return __all_sync(mask, predicate) | !__any_sync(mask, predicate);
}

/* The forms with no mask, from before CUDA 9, are for the lanes that are there. */
ACCELSCOPE_ON_DEVICE unsigned __ballot(int predicate) {
  return __ballot_sync(__activemask(), predicate);
}
ACCELSCOPE_ON_DEVICE int __any(int predicate) { return __any_sync(__activemask(), predicate); }
ACCELSCOPE_ON_DEVICE int __all(int predicate) { return __all_sync(__activemask(), predicate); }

#define ACCELSCOPE_SHUFFLE(Value, name, Operand, source)                               \
  ACCELSCOPE_ON_DEVICE Value name##_sync(unsigned mask, Value value, Operand operand,  \
                                         int width = 32) {                             \
    return __accelscope::from_lane(mask, value, __accelscope::source(operand, width)); \
  }                                                                                    \
  ACCELSCOPE_ON_DEVICE Value name(Value value, Operand operand, int width = 32) {      \
    return name##_sync(__activemask(), value, operand, width);                         \
  }
#define ACCELSCOPE_SHUFFLES(Value)                             \
  ACCELSCOPE_SHUFFLE(Value, __shfl, int, lane_at)              \
  ACCELSCOPE_SHUFFLE(Value, __shfl_up, unsigned, lane_below)   \
  ACCELSCOPE_SHUFFLE(Value, __shfl_down, unsigned, lane_above) \
  ACCELSCOPE_SHUFFLE(Value, __shfl_xor, int, lane_across)

#define ACCELSCOPE_EXCHANGES(Value)                                                            \
  ACCELSCOPE_SHUFFLES(Value)                                                                   \
  ACCELSCOPE_ON_DEVICE unsigned __match_any_sync(unsigned mask, Value value) {                 \
    return __accelscope_wait(__accelscope::match, mask, __accelscope::bits_of(value));         \
  }                                                                                            \
  ACCELSCOPE_ON_DEVICE unsigned __match_all_sync(unsigned mask, Value value, int* are_equal) { \
    const bool equal = __match_any_sync(mask, value) == __ballot_sync(mask, 1);                \
    *are_equal = equal;                                                                        \
    return equal ? mask : 0;                                                                   \
  }
ACCELSCOPE_EXCHANGES(int)
ACCELSCOPE_EXCHANGES(unsigned)
ACCELSCOPE_EXCHANGES(long)
ACCELSCOPE_EXCHANGES(unsigned long)
ACCELSCOPE_EXCHANGES(long long)
ACCELSCOPE_EXCHANGES(unsigned long long)
ACCELSCOPE_EXCHANGES(float)
ACCELSCOPE_EXCHANGES(double)
#undef ACCELSCOPE_EXCHANGES

#define ACCELSCOPE_REDUCTION(Value, name, combined)                                        \
  ACCELSCOPE_ON_DEVICE Value __reduce_##name##_sync(unsigned mask, Value value) {          \
    return __accelscope::reduce_lanes(mask, value,                                         \
                                      [](Value a, Value b) -> Value { return combined; }); \
  }
ACCELSCOPE_REDUCTION(int, add, 0U + a + b)
ACCELSCOPE_REDUCTION(int, min, a < b ? a : b)
ACCELSCOPE_REDUCTION(int, max, a < b ? b : a)
ACCELSCOPE_REDUCTION(unsigned, add, a + b)
ACCELSCOPE_REDUCTION(unsigned, min, a < b ? a : b)
ACCELSCOPE_REDUCTION(unsigned, max, a < b ? b : a)
ACCELSCOPE_REDUCTION(unsigned, and, (a & b))
ACCELSCOPE_REDUCTION(unsigned, or, a | b)
ACCELSCOPE_REDUCTION(unsigned, xor, a ^ b)
#undef ACCELSCOPE_REDUCTION

#endif
