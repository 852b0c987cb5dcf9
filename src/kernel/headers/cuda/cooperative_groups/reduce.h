/* Reductions over a tile or a coalesced group. */
#ifndef ACCELSCOPE_CUDA_COOPERATIVE_GROUPS_REDUCE_H
#define ACCELSCOPE_CUDA_COOPERATIVE_GROUPS_REDUCE_H

#include <cooperative_groups.h>

#ifdef __CUDA__
namespace cooperative_groups {

#define ACCELSCOPE_OPERATION(name, combined)                                 \
  template <class Value>                                                     \
  struct name {                                                              \
    __device__ Value operator()(Value a, Value b) const { return combined; } \
  };
ACCELSCOPE_OPERATION(plus, a + b)
ACCELSCOPE_OPERATION(less, b < a ? b : a)
ACCELSCOPE_OPERATION(greater, a < b ? b : a)
ACCELSCOPE_OPERATION(bit_and, (a & b))
ACCELSCOPE_OPERATION(bit_or, a | b)
ACCELSCOPE_OPERATION(bit_xor, a ^ b)
#undef ACCELSCOPE_OPERATION

template <unsigned Size, class Value, class Combine>
__device__ auto reduce(const thread_block_tile<Size>& tile, Value value, Combine&& combine)
    -> decltype(combine(value, value)) {
  decltype(combine(value, value)) total = value;
  for (unsigned step = Size / 2; step != 0; step /= 2)
    total = combine(total, tile.shfl_xor(total, step));
  return total;
}

template <class Value, class Combine>
__device__ auto reduce(const coalesced_group& group, Value value, Combine&& combine)
    -> decltype(combine(value, value)) {
  decltype(combine(value, value)) total = value;
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const auto above = group.shfl_down(total, step);
    if (group.thread_rank() + step < group.size()) total = combine(total, above);
  }
  return group.shfl(total, 0);
}

}  // namespace cooperative_groups
#endif

#endif
