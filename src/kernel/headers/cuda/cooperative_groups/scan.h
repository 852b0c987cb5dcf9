/* Scans over a tile or a coalesced group. */
#ifndef ACCELSCOPE_CUDA_COOPERATIVE_GROUPS_SCAN_H
#define ACCELSCOPE_CUDA_COOPERATIVE_GROUPS_SCAN_H

#include <cooperative_groups/reduce.h>

#ifdef __CUDA__
namespace cooperative_groups {

template <class Group, class Value, class Combine = plus<Value>>
__device__ Value inclusive_scan(const Group& group, Value value, Combine combine = {}) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const Value below = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = combine(below, value);
  }
  return value;
}

template <class Group, class Value, class Combine = plus<Value>>
__device__ Value exclusive_scan(const Group& group, Value value, Combine combine = {}) {
  const Value below = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? Value{} : below;
}

}  // namespace cooperative_groups
#endif

#endif
