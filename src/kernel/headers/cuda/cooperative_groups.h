/* Groups of threads: the grid, a block, a tile of a warp, and lanes that run together. */
#ifndef _COOPERATIVE_GROUPS_H_
#define _COOPERATIVE_GROUPS_H_

#include <cuda_runtime.h>

#ifdef __CUDA__
namespace __accelscope {

ACCELSCOPE_ON_DEVICE unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
ACCELSCOPE_ON_DEVICE unsigned rank_in_block() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
ACCELSCOPE_ON_DEVICE unsigned long long blocks_in_grid() {
  return 1ULL * gridDim.x * gridDim.y * gridDim.z;
}
ACCELSCOPE_ON_DEVICE unsigned long long rank_of_block() {
  return blockIdx.x + gridDim.x * (blockIdx.y + 1ULL * gridDim.y * blockIdx.z);
}

ACCELSCOPE_ON_DEVICE unsigned lowest_bits(unsigned count) {
  return count >= 32 ? ~0U : (1U << count) - 1;
}
ACCELSCOPE_ON_DEVICE unsigned rank_among(unsigned lanes) {
  return __popc(lanes & lowest_bits(lane()));
}

/* The lanes of the calling thread's tile, when `lanes` are dealt into tiles of `size`. */
ACCELSCOPE_ON_DEVICE unsigned tile_of(unsigned lanes, unsigned size) {
  const unsigned first = rank_among(lanes) / size * size;
  return lanes & ~lowest_bits(__fns(lanes, 0, first + 1)) &
         lowest_bits(__fns(lanes, 0, first + size + 1));
}

template <class Value>
__device__ Value whole_from_lane(unsigned mask, Value value, unsigned source) {
  static_assert(__is_trivially_copyable(Value) && sizeof value <= 32,
                "a shuffle takes a trivially copyable type of up to 32 bytes");
  unsigned long long words[4] = {};
  __builtin_memcpy(words, &value, sizeof value);
  words[0] = from_lane(mask, words[0], source);
  if (sizeof value > 8) words[1] = from_lane(mask, words[1], source);
  if (sizeof value > 16) words[2] = from_lane(mask, words[2], source);
  if (sizeof value > 24) words[3] = from_lane(mask, words[3], source);
  __builtin_memcpy(&value, words, sizeof value);
  return value;
}

}  // namespace __accelscope

extern "C" __device__ void __accelscope_require_cooperative(__accelscope::Site* site);

namespace __accelscope {
__device__ inline void sync_grid() {
  __accelscope_require_cooperative(__accelscope_site());
  __accelscope_wait(grid_barrier);
}
}  // namespace __accelscope

namespace cooperative_groups {

/* Any group. Which it is, is known only at run time. */
class thread_group {
 public:
  __device__ void sync() const {
    if (__kind == __Kind::lanes) {
      __syncwarp(__lanes);
    } else if (__kind == __Kind::block) {
      __syncthreads();
    } else {
      __accelscope::sync_grid();
    }
  }
  __device__ unsigned long long num_threads() const {
    if (__kind == __Kind::lanes) return __popc(__lanes);
    return __accelscope::threads_in_block() *
           (__kind == __Kind::grid ? __accelscope::blocks_in_grid() : 1);
  }
  __device__ unsigned long long size() const { return num_threads(); }
  __device__ unsigned long long thread_rank() const {
    if (__kind == __Kind::lanes) return __accelscope::rank_among(__lanes);
    const unsigned long long block = __kind == __Kind::grid ? __accelscope::rank_of_block() : 0;
    return block * __accelscope::threads_in_block() + __accelscope::rank_in_block();
  }

  enum class __Kind : unsigned { lanes, block, grid };

  __device__ thread_group(__Kind kind, unsigned lanes) : __kind(kind), __lanes(lanes) {}

  __Kind __kind;
  unsigned __lanes; /* Those of the calling thread's warp that belong to the group. */
};

template <unsigned MaxThreads = 1024>
struct ACCELSCOPE_UNSUPPORTED("tiles of more than 32 threads") block_tile_memory {};

class thread_block : public thread_group {
 public:
  __device__ thread_block()
      : thread_group(__Kind::block, __accelscope::lowest_bits(size() - thread_rank() / 32 * 32)) {}

  static __device__ void sync() { __syncthreads(); }
  static __device__ unsigned num_threads() { return __accelscope::threads_in_block(); }
  static __device__ unsigned size() { return num_threads(); }
  static __device__ unsigned thread_rank() { return __accelscope::rank_in_block(); }
  static __device__ dim3 group_index() { return blockIdx; }
  static __device__ dim3 thread_index() { return threadIdx; }
  static __device__ dim3 dim_threads() { return blockDim; }
  static __device__ dim3 group_dim() { return blockDim; }
};

class grid_group : public thread_group {
 public:
  __device__ grid_group() : thread_group(__Kind::grid, thread_block().__lanes) {}

  static __device__ bool is_valid() { return __accelscope_is_cooperative() != 0; }
  static __device__ void sync() { __accelscope::sync_grid(); }
  static __device__ unsigned long long num_blocks() { return __accelscope::blocks_in_grid(); }
  static __device__ unsigned long long block_rank() { return __accelscope::rank_of_block(); }
  static __device__ unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static __device__ unsigned long long size() { return num_threads(); }
  static __device__ unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static __device__ dim3 block_index() { return blockIdx; }
  static __device__ dim3 dim_blocks() { return gridDim; }
  static __device__ dim3 group_dim() { return gridDim; }
  static __device__ dim3 dim_threads() {
    return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
  }
  static __device__ dim3 thread_index() {
    return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z);
  }
};

/* Lanes of one warp. `Group` has size(), thread_rank(), __lane_of(rank) and __by_rank(lanes). */
template <class Group>
class __lane_group : public thread_group {
 public:
  __device__ __lane_group(unsigned lanes, unsigned rank, unsigned count)
      : thread_group(__Kind::lanes, lanes), __meta_rank(rank), __meta_size(count) {}

  __device__ void sync() const { __syncwarp(__lanes); }
  __device__ unsigned meta_group_rank() const { return __meta_rank; }
  __device__ unsigned meta_group_size() const { return __meta_size; }

  template <class Value>
  __device__ Value shfl(Value value, unsigned rank) const {
    return __accelscope::whole_from_lane(__lanes, value,
                                         __self().__lane_of(rank % __self().size()));
  }
  template <class Value>
  __device__ Value shfl_down(Value value, unsigned distance) const {
    const unsigned own = __self().thread_rank();
    return shfl(value, distance < __self().size() - own ? own + distance : own);
  }
  template <class Value>
  __device__ Value shfl_up(Value value, unsigned distance) const {
    const unsigned own = __self().thread_rank();
    return shfl(value, distance <= own ? own - distance : own);
  }

  __device__ int any(int predicate) const { return __any_sync(__lanes, predicate); }
  __device__ int all(int predicate) const { return __all_sync(__lanes, predicate); }
  __device__ unsigned ballot(int predicate) const {
    return __self().__by_rank(__ballot_sync(__lanes, predicate));
  }
  template <class Value>
  __device__ unsigned match_any(Value value) const {
    return __self().__by_rank(__match_any_sync(__lanes, value));
  }
  template <class Value>
  __device__ unsigned match_all(Value value, int& are_equal) const {
    return __self().__by_rank(__match_all_sync(__lanes, value, &are_equal));
  }

 private:
  __device__ const Group& __self() const { return static_cast<const Group&>(*this); }

  unsigned __meta_rank;
  unsigned __meta_size;
};

class coalesced_group : public __lane_group<coalesced_group> {
 public:
  __device__ coalesced_group(unsigned lanes, unsigned rank, unsigned count)
      : __lane_group(lanes, rank, count) {}

  __device__ unsigned num_threads() const { return __popc(__lanes); }
  __device__ unsigned size() const { return num_threads(); }
  __device__ unsigned thread_rank() const { return __accelscope::rank_among(__lanes); }

  __device__ unsigned __lane_of(unsigned rank) const { return __fns(__lanes, 0, rank + 1); }
  __device__ unsigned __by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (; lanes != 0; lanes &= lanes - 1) ranks |= 1U << __popc(__lanes & (lanes - 1) & ~lanes);
    return ranks;
  }
};

template <unsigned Size, class Parent = void>
class thread_block_tile : public thread_block_tile<Size> {
 public:
  __device__ thread_block_tile(unsigned rank, unsigned count)
      : thread_block_tile<Size>(rank, count) {}
};

template <unsigned Size>
class thread_block_tile<Size, void> : public __lane_group<thread_block_tile<Size>> {
  static_assert(Size <= 32, "accelscope cc does not support tiles of more than 32 threads");
  static_assert(Size != 0 && (Size & (Size - 1)) == 0, "a tile's size must be a power of two");

 public:
  __device__ thread_block_tile(unsigned rank, unsigned count)
      : __lane_group<thread_block_tile>(__accelscope::lowest_bits(Size) << __lane_of(0), rank,
                                        count) {}

  static __host__ __device__ constexpr unsigned num_threads() { return Size; }
  static __host__ __device__ constexpr unsigned size() { return Size; }
  static __device__ unsigned thread_rank() { return __accelscope::lane() % Size; }

  template <class Value>
  __device__ Value shfl_xor(Value value, unsigned flipped) const {
    return __accelscope::whole_from_lane(this->__lanes, value,
                                         __accelscope::lane_across(flipped, Size));
  }

  static __device__ unsigned __lane_of(unsigned rank) {
    return __accelscope::lane() / Size * Size + rank;
  }
  static __device__ unsigned __by_rank(unsigned lanes) { return lanes >> __lane_of(0); }
};

ACCELSCOPE_ON_DEVICE grid_group this_grid() { return {}; }
ACCELSCOPE_ON_DEVICE thread_block this_thread_block() { return {}; }
ACCELSCOPE_ON_DEVICE coalesced_group coalesced_threads() { return {__activemask(), 0, 1}; }
ACCELSCOPE_ON_DEVICE thread_block_tile<1> this_thread() {
  return {thread_block::thread_rank(), thread_block::size()};
}
__device__ thread_group this_cluster() ACCELSCOPE_UNSUPPORTED("clusters");
class ACCELSCOPE_UNSUPPORTED("clusters") cluster_group {};

template <unsigned Size, class Parent>
__device__ thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return {(unsigned)parent.thread_rank() / Size, ((unsigned)parent.size() + Size - 1) / Size};
}

ACCELSCOPE_ON_DEVICE coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  if (size == 0 || size > 32 || (size & (size - 1)) != 0) __trap();
  return {__accelscope::tile_of(parent.__lanes, size), parent.thread_rank() / size,
          (parent.size() + size - 1) / size};
}

ACCELSCOPE_ON_DEVICE thread_group tiled_partition(const thread_group& parent, unsigned size) {
  return tiled_partition(coalesced_group(parent.__lanes, 0, 1), size);
}

template <class Group, class Label>
__device__ coalesced_group labeled_partition(const __lane_group<Group>& parent, Label label) {
  const unsigned lanes = __match_any_sync(parent.__lanes, (unsigned long long)label);
  const unsigned first = __ffs(lanes) - 1;
  const unsigned firsts = __ballot_sync(parent.__lanes, __accelscope::lane() == first);
  return coalesced_group(lanes, __popc(firsts & __accelscope::lowest_bits(first)), __popc(firsts));
}

template <class Group>
__device__ coalesced_group binary_partition(const __lane_group<Group>& parent, bool predicate) {
  const unsigned chosen = __ballot_sync(parent.__lanes, predicate);
  if (chosen == 0 || chosen == parent.__lanes) return {parent.__lanes, 0, 1};
  return {predicate ? chosen : parent.__lanes & ~chosen, predicate, 2};
}

template <class Group>
__device__ void sync(const Group& group) {
  group.sync();
}

template <class Group>
__device__ void synchronize(const Group& group) {
  group.sync();
}

template <class Group>
__device__ auto thread_rank(const Group& group) -> decltype(group.thread_rank()) {
  return group.thread_rank();
}

template <class Group>
__device__ auto group_size(const Group& group) -> decltype(group.size()) {
  return group.size();
}

template <class Group, class Function, class... Arguments>
__device__ void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

template <class Group, class Function, class... Arguments>
__device__ auto invoke_one_broadcast(const Group& group, Function&& function,
                                     Arguments&&... arguments) ->
    typename std::decay<decltype(function(static_cast<Arguments&&>(arguments)...))>::type {
  typename std::decay<decltype(function(static_cast<Arguments&&>(arguments)...))>::type result{};
  if (group.thread_rank() == 0) result = function(static_cast<Arguments&&>(arguments)...);
  return group.shfl(result, 0);
}

}  // namespace cooperative_groups
#endif

#endif
