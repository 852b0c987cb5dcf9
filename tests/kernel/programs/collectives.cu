// Barriers, shuffles, votes, matches, reductions, atomics and fences.
#include "expect.h"

constexpr unsigned all = ~0U;

__global__ void barriers() {
  __shared__ int ring[96];
  const int self = threadIdx.x + 8 * (threadIdx.y + 4 * threadIdx.z);
  ring[self] = self;
  for (int round = 0; round < 5; ++round) {
    __syncthreads();
    const int next = ring[(self + 1) % 96];
    __syncthreads();
    ring[self] = next;
  }
  EQUAL(ring[self], (self + 5) % 96);
  EQUAL(__syncthreads_count(self % 3), 64);
  EXPECT(__syncthreads_and(self < 96));
  EXPECT(!__syncthreads_and(self));
  EXPECT(__syncthreads_or(self == 95));
  EXPECT(!__syncthreads_or(self == 96));
}

template <class Value>
__global__ void shuffles(Value scale) {
  const int lane = threadIdx.x % 32;
  const Value own = lane * scale;
  for (int width = 2; width <= 32; width *= 4) {
    const int first = lane / width * width, rank = lane % width;
    EQUAL(__shfl_sync(all, own, 35, width), (first + 35 % width) * scale);
    EQUAL(__shfl_up_sync(all, own, 3, width), (rank >= 3 ? lane - 3 : lane) * scale);
    EQUAL(__shfl_down_sync(all, own, 3, width), (rank + 3 < width ? lane + 3 : lane) * scale);
    EQUAL(__shfl_xor_sync(all, own, 9, width),
          ((lane ^ 9) < first + width ? lane ^ 9 : lane) * scale);
  }
}

__global__ void votes() {
  const unsigned lane = threadIdx.x % 32;
  int are_equal = -1;
  EQUAL(__ballot_sync(all, lane % 4 == 1), 0x22222222);
  EXPECT(__any_sync(all, lane == 31));
  EXPECT(!__all_sync(all, lane));
  EQUAL(__match_any_sync(all, lane / 8 * 0.5), 0xffU << (lane / 8 * 8));
  EQUAL(__match_all_sync(all, 7, &are_equal), all);
  EQUAL(are_equal, 1);
  EQUAL(__match_all_sync(all, lane, &are_equal), 0);
  EQUAL(are_equal, 0);
  EQUAL(__reduce_add_sync(all, lane), 496);
  EQUAL(__reduce_min_sync(all, static_cast<int>(lane) - 5), -5);
  EQUAL(__reduce_max_sync(all, lane - 5), all);
  EQUAL(__reduce_xor_sync(all, 1U << lane), all);

  const unsigned thirds = __ballot_sync(all, lane % 3 == 0);
  if (lane % 3 == 0) {
    EQUAL(__reduce_add_sync(thirds, lane), 165);
    EQUAL(__shfl_sync(thirds, lane, 30), 30);
  } else {
    EQUAL(__ballot_sync(~thirds, lane < 4), 6);
  }
}

__global__ void part_of_a_warp() {
  __shared__ int values[20];
  values[threadIdx.x] = threadIdx.x;
  __syncwarp();
  EQUAL(values[19 - threadIdx.x], 19 - threadIdx.x);
  EQUAL(__ballot_sync(all, 1), 0xfffff);
}

struct Cells {
  int sum, difference, least, greatest, swapped, exchanged;
  unsigned ring_up, ring_down, ands, ors, xors;
  unsigned long long wide;
  float real;
  double precise;
};
__device__ Cells cells = {0, 0, 99, -99, 0, -1, 0, 0, all};

__global__ void atomics() {
  const int self = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&cells.sum, self);
  atomicSub(&cells.difference, 2);
  atomicMin(&cells.least, self - 7);
  atomicMax_system(&cells.greatest, self);
  atomicAdd(&cells.difference, atomicExch(&cells.exchanged, 5) == -1);
  atomicInc(&cells.ring_up, 16);
  atomicDec(&cells.ring_down, 16);
  atomicAnd(&cells.ands, ~(1U << self % 8));
  atomicOr(&cells.ors, 1U << self % 8);
  atomicXor(&cells.xors, self + 1);
  atomicAdd(&cells.wide, 1ULL << 33);
  atomicAdd(&cells.real, 0.5F);
  atomicAdd(&cells.precise, 0.25);
  for (int guess = 0, seen; (seen = atomicCAS(&cells.swapped, guess, guess + 3)) != guess;)
    guess = seen;
}

__device__ unsigned blocks_done;
__device__ int partial_sums[6];
__device__ int lock;
__device__ int guarded;

__global__ void last_block_sums() {
  partial_sums[blockIdx.x] = blockIdx.x + 1;
  __threadfence();
  if (atomicInc(&blocks_done, gridDim.x) != gridDim.x - 1) return;
  __threadfence();
  int total = 0;
  for (const int sum : partial_sums) total += sum;
  EQUAL(total, 21);
}

__global__ void take_turns() {
  while (atomicCAS(&lock, 0, 1) != 0) __nanosleep(10);
  __threadfence();
  ++guarded;
  __threadfence();
  atomicExch(&lock, 0);
}

int main() {
  barriers<<<2, dim3(8, 4, 3)>>>();
  shuffles<<<1, 64>>>(3);
  shuffles<<<1, 32>>>(0.1);
  shuffles<<<1, 32>>>(0x100000001LL);
  votes<<<1, 64>>>();
  part_of_a_warp<<<1, 20>>>();
  last_block_sums<<<6, 1>>>();

  Cells got{};
  atomics<<<4, 64>>>();
  OK(cudaMemcpyFromSymbol(&got, cells, sizeof got));
  EXPECT(got.sum == 32640 && got.difference == -511 && got.least == -7 && got.greatest == 255);
  EXPECT(got.swapped == 768 && got.exchanged == 5 && got.ring_up == 1 && got.ring_down == 16);
  EXPECT(got.ands == ~0xffU && got.ors == 0xff && got.xors == 256);
  EXPECT(got.wide == 1ULL << 41 && got.real == 128 && got.precise == 64);

  int turns = 0;
  take_turns<<<3, 40>>>();
  OK(cudaMemcpyFromSymbol(&turns, guarded, sizeof turns));
  EQUAL(turns, 120);
  return verdict();
}
