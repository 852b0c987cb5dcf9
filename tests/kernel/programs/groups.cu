// Cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "expect.h"

namespace cg = cooperative_groups;

__device__ int sum_in(cg::thread_group group, int* scratch, int value) {
  const int rank = group.thread_rank();
  for (int half = group.size() / 2; half > 0; half /= 2) {
    scratch[rank] = value;
    group.sync();
    if (rank < half) value += scratch[rank + half];
    group.sync();
  }
  return value;
}

__global__ void any_group() {
  __shared__ int scratch[64];
  const cg::thread_block block = cg::this_thread_block();
  const int rank = block.thread_rank();
  EQUAL(rank, threadIdx.x + 16 * threadIdx.y);
  EXPECT(block.size() == 64 && block.group_index().x == blockIdx.x && block.dim_threads().y == 4);
  const int whole = sum_in(block, scratch, rank);
  if (rank == 0) EQUAL(whole, 2016);
  const int part = sum_in(cg::tiled_partition(block, 8), scratch + rank / 8 * 8, rank);
  if (rank % 8 == 0) EQUAL(part, 8 * rank + 28);
}

template <unsigned size>
__global__ void tiles() {
  const cg::thread_block_tile<size> tile = cg::tiled_partition<size>(cg::this_thread_block());
  const int self = threadIdx.x, rank = self % size, first = self - rank;
  EXPECT(tile.thread_rank() == rank && tile.meta_group_rank() == self / size);
  EQUAL(tile.meta_group_size(), 64 / size);
  EQUAL(tile.shfl(make_double3(1, 2, self), 1).z, first + 1);
  EQUAL(tile.shfl_down(self, 2), rank + 2 < size ? self + 2 : self);
  EQUAL(tile.shfl_up(self, 2), rank >= 2 ? self - 2 : self);
  EQUAL(tile.shfl_xor(self, 3), self ^ 3);
  EQUAL(tile.ballot(rank == 2), 4);
  EQUAL(tile.match_any(rank / 2), 3U << (rank / 2 * 2));
  EQUAL(tile.any(self == 0), first == 0);
  EQUAL(cg::reduce(tile, rank, cg::plus<int>()), size * (size - 1) / 2);
  EQUAL(cg::reduce(tile, self * 0.5F, cg::less<float>()), first * 0.5F);
  EQUAL(cg::inclusive_scan(tile, 2), 2 * rank + 2);
  EQUAL(cg::exclusive_scan(tile, rank), rank * (rank - 1) / 2);
}

__global__ void partitions() {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int lane = warp.thread_rank();
  const cg::coalesced_group third = cg::labeled_partition(warp, lane % 3);
  const int members = lane % 3 == 2 ? 10 : 11;
  EXPECT(third.size() == members && third.thread_rank() == lane / 3);
  EQUAL(third.shfl(lane, 2), lane % 3 + 6);
  EQUAL(third.ballot(lane >= 3 && lane < 9), 6);
  EQUAL(cg::reduce(third, lane / 3, cg::plus<int>()), members * (members - 1) / 2);
  EQUAL(cg::inclusive_scan(third, 1), lane / 3 + 1);
  EQUAL(cg::binary_partition(warp, lane < 5).size(), lane < 5 ? 5 : 27);
  EQUAL(cg::tiled_partition<4>(warp).meta_group_rank(), lane / 4);
}

__device__ int tickets;
__device__ int holders[64];

/// However the lanes are grouped, each gets a ticket of its own.
__global__ void aggregated() {
  if (threadIdx.x % 2 == 0) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  int first = 0;
  if (active.thread_rank() == 0) first = atomicAdd(&tickets, active.size());
  EQUAL(holders[active.shfl(first, 0) + active.thread_rank()]++, 0);
}

__device__ int ring[128];

__global__ void whole_grid(int rounds) {
  const cg::grid_group grid = cg::this_grid();
  const int self = grid.thread_rank();
  EXPECT(grid.is_valid() && grid.size() == 128 && grid.block_rank() == blockIdx.x);
  ring[self] = self;
  for (int round = 0; round < rounds; ++round) {
    grid.sync();
    const int next = ring[(self + 33) % 128];
    cg::sync(grid);
    ring[self] = next;
  }
  EQUAL(ring[self], (self + 33 * rounds) % 128);
}

int main() {
  any_group<<<2, dim3(16, 4)>>>();
  tiles<4><<<1, 64>>>();
  tiles<32><<<1, 64>>>();
  partitions<<<1, 64>>>();
  aggregated<<<1, 128>>>();
  int rounds = 3;
  void* arguments[] = {&rounds};
  OK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(whole_grid), 4, 32, arguments));
  return verdict();
}
