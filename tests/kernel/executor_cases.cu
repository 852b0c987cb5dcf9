// What the pass and the scheduler must get right, whatever the dialect. The first argument names a
// case, and a second one makes it faulty. Each prints what it computed, and the last error.
#include <climits>
#include <cstdio>
#include <cstring>

constexpr int length = 4096;

// The second buffer lies wherever the first does not, so this lands in a live allocation.
__global__ void neighbour(int* out, int* other, bool bad) {
  long distance = bad ? (long)((size_t)other - (size_t)out) / 4 : 0;
  out[distance] = 7;  // @neighbour
}

// The pointer's origin is chosen at run time, and the loop moves it.
__global__ void chosen(int* out, int* other, bool bad) {
  int* at = threadIdx.x % 2 ? out : other;
  for (int left = length + bad; left > 0; --left, ++at)
    if (left == 1 && blockIdx.x == 0 && threadIdx.x < 2) *at = 1;  // @chosen
}

// Only one end of the loop is outside, and its checks may be made before it starts.
__global__ void strided(int* out, int* other, bool bad) {
  int total = 0, step = other[0] - 3;
  for (int round = 0; round < length / 3 + 1 + bad; ++round)
    total += 1 + other[length - 1 + round * step];  // @strided
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

// In 64 bits both ends would be inside.
__global__ void wrapped(int* out, int* other, bool bad) {
  int start = other[0] + (bad ? INT_MAX - 8 : 0), total = 0;
  const int* moved = other - start;
  for (int round = 0; round < 1000; ++round) total += 1 + moved[start + round];  // @wrapped
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

struct Node {
  int* values;
};

__device__ int depth_of(Node* node, int left, bool bad) {
  int own[2] = {left, 1};  // @own
  Node next{own};
  int parents = node->values[bad && left == 0 ? 2 : 1];  // @recursion
  return left == 0 ? 0 : parents + depth_of(&next, left - 1, bad);
}

__global__ void recursion(int* out, int*, bool bad) {
  int first[2] = {0, 1};
  Node node{first};
  if (threadIdx.x == 0) out[blockIdx.x] = depth_of(&node, 20, bad);
}

__device__ int descend(int left) { return left == 0 ? 0 : 1 + descend(left - 1); }  // @bottomless

__global__ void bottomless(int* out, int*, bool bad) {
  if (threadIdx.x == 0) out[blockIdx.x] = descend(bad ? -1 : 100);
}

// An optimiser would delete this store.
__global__ void constant_index(int* out, int*, bool bad) {
  int few[4] = {1, 2, 3, 4};
  if (bad) few[4] = 5;  // @constant_index
  if (threadIdx.x == 0) out[blockIdx.x] = few[3];
}

__global__ void null_store(int*, int*, bool bad) {
  if (bad) *(int*)nullptr = 1;  // @null_store
}

struct Padded {
  char tag;
  double value;
};

__global__ void padding(int* out, int*, bool bad) {
  __shared__ Padded items[64];
  if (!bad) items[threadIdx.x].tag = 1, items[threadIdx.x].value = 2;
  __syncthreads();
  Padded copy = items[63 - threadIdx.x];  // @padding
  ((Padded*)out)[blockIdx.x * 64 + threadIdx.x] = copy;
  __syncthreads();
  if (blockIdx.x + threadIdx.x == 0) out[0] = copy.tag + (int)copy.value;
}

__global__ void long_copy(int* out, int* other, bool bad) {
  if (blockIdx.x + threadIdx.x != 0) return;
  memset(other, 1, length * 4);
  memcpy(out, other, length * 4 + bad);  // @long_copy
}

struct Reducer {
  __device__ virtual int over_block(int value) = 0;
};

struct Counter : Reducer {
  __device__ int over_block(int value) override { return __syncthreads_count(value); }
};

__device__ int twice(int value) { return 2 * value; }
__device__ int (*device_function)(int) = twice;

__global__ void indirect(int* out, int* other, bool bad) {
  Counter counter;
  Reducer* volatile reducer = &counter;
  int (*function)(int) = bad ? (int (*)(int))other : device_function;
  int result = function(reducer->over_block(threadIdx.x % 2));  // @indirect
  if (threadIdx.x == 0) out[blockIdx.x] = result;
}

// None of these traps on a GPU.
__global__ void arithmetic(int* out, int* other, bool) {
  int zero = other[0];
  if (blockIdx.x + threadIdx.x != 0) return;
  out[1] = 5 / zero + 5 % zero;
  out[0] = (INT_MIN + zero) / (zero - 1) == INT_MIN && 1U << (32 + zero) == 0 &&
           (int)(1e20F + zero) == INT_MAX;
}

// Values, an array and a pointer all outlast barriers in a loop.
__global__ void rotation(int* out, int*, bool bad) {
  __shared__ int ring[64];
  int seen[3] = {}, value = threadIdx.x, *slot = seen;
  for (int round = 0; round < 3; ++round) {
    ring[threadIdx.x] = value;  // @rotation
    __syncthreads();
    *slot++ = value = ring[(threadIdx.x + 1) % 64];  // @next
    if (!bad) __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = 100 * seen[0] + 10 * seen[1] + seen[2];
}

__global__ void skipped_barrier(int* out, int*, bool bad) {
  if (!bad && threadIdx.x >= 40) return;
  if (threadIdx.x < 40) {
    __syncthreads();  // @skipped_barrier
  }
  if (threadIdx.x == 0) out[blockIdx.x] = 1;
}

__global__ void lockstep(int* out, int*, bool bad) {
  __shared__ volatile int sums[64];
  sums[threadIdx.x] = threadIdx.x < 32;
  __syncthreads();
  for (int half = 16; half > 0 && threadIdx.x < 32; half /= 2) {
    int both = sums[threadIdx.x] + sums[threadIdx.x + half];
    if (!bad) __syncwarp();
    sums[threadIdx.x] = both;  // @lockstep
    if (!bad) __syncwarp();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

__global__ void lock(int* out, int* other, bool bad) {
  while (atomicCAS(other, 0, 1) != 0) {  // @lock
  }
  __threadfence();
  out[0] += 1;
  __threadfence();
  if (!bad) atomicExch(other, 0);
}

// The first block waits for the last, which has not started.
__global__ void handover(int* out, int* other, bool bad) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    while (*(volatile int*)other == 0) {
    }
    out[0] = other[1];  // @handover
  } else if (blockIdx.x == gridDim.x - 1) {
    other[1] = 42;
    if (!bad) __threadfence();
    atomicExch(other, 1);
  }
}

__global__ void endless(int* out, int*, bool bad) {
  __syncthreads();
  unsigned value = threadIdx.x == 5 && bad;
  while (value % 2 == 1) value += 2;  // @endless
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = value + 1;
}

__global__ void heap(int* out, int*, bool bad) {
  int* stale = nullptr;
  for (int round = 0; round < 40; ++round) {
    stale = (int*)malloc(4);
    *stale = 1;
    atomicAdd(out, *stale);
    free(stale);
  }
  if (bad) *stale = 1;  // @heap
}

__global__ void every_block(int* out, int*, bool bad) {
  atomicAdd(&out[bad ? length : 0], 1);  // @every_block
}

// Too long for the pass to inline, but the optimiser does so afterwards.
#define TEN(text) text text text text text text text text text text
__device__ int long_index(int zero) {
  TEN(TEN(zero += 0; zero *= 1; zero ^= 0; zero -= 0; zero |= 0;))
  return threadIdx.x + zero;
}

__global__ void out_of_line(int* out, int* other, bool) {
  atomicAdd(out, long_index(other[0]) + long_index(other[1]));
}

__global__ void two_buffers(int* out, int*, bool bad) {
  __shared__ int front[64], back[64];
  int* both[2] = {front, back};
  both[blockIdx.x % 2][threadIdx.x + bad] = threadIdx.x;  // @two_buffers
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = both[blockIdx.x % 2][9];
}

// The lanes that skip the branch must wait for the one that takes it.
__global__ void converging(int* out, int* other, bool) {
  int value = 0;
  if (threadIdx.x % 32 == 0) value = *(volatile int*)other + 5;
  atomicAdd(out, __shfl_sync(__activemask(), value, 0));
}

__global__ void return_in_loop(int* out, int*, bool) {
  for (int index = threadIdx.x;; index += 64) {
    if (index >= 100) return;
    atomicAdd(out, 1);
    __syncthreads();
  }
}

#define REPEAT(times) for (int round = 0; round < (times); ++round)
__global__ void after_macro(int* out, int*, bool bad) {
  REPEAT(3) atomicAdd(out, 1);
  if (threadIdx.x < 16 || !bad) {
    __syncthreads();  // @after_macro
  }
}

__device__ int before[64], middle[64], after[64];
__device__ int* volatile kept_end;
__managed__ int managed[2] = {3, 4};

__global__ void variables(int* out, int* from_host, bool bad) {
  if (blockIdx.x + threadIdx.x != 0) return;
  before[0] = after[0] = middle[63] = 10;
  kept_end = middle + 64;
  from_host[1] += managed[0];
  out[0] = kept_end[bad - 1] + managed[1];  // @variables
}

__device__ int with_large_frame(int left) {  // @large_frames
  volatile int many[60000];
  many[left & 1] = 1;
  return left == 0 ? 0 : with_large_frame(left - 1) + many[left & 1];
}

__global__ void large_frames(int* out, int*, bool bad) {
  if (threadIdx.x == 0) out[blockIdx.x] = with_large_frame(bad ? -1 : 3);
}

__global__ void half_warps(int* out, int*, bool bad) {
  __shared__ int given[64];
  given[threadIdx.x] = 1;
  __syncwarp(0xffffU << (threadIdx.x & 16));
  atomicAdd(out, given[threadIdx.x ^ (bad ? 16 : 8)] != 2);  // @half_warps
}

__global__ void full_heap(int* out, int*, bool) {
  while (blockIdx.x + threadIdx.x == 0 && malloc(1000000) != nullptr) ++*out;
}

#define CASE(name) {#name, name}
const struct {
  const char* name;
  void (*kernel)(int*, int*, bool);
} cases[] = {CASE(neighbour),   CASE(chosen),          CASE(strided),        CASE(wrapped),
             CASE(recursion),   CASE(bottomless),      CASE(constant_index), CASE(null_store),
             CASE(padding),     CASE(long_copy),       CASE(indirect),       CASE(arithmetic),
             CASE(rotation),    CASE(skipped_barrier), CASE(lockstep),       CASE(lock),
             CASE(handover),    CASE(endless),         CASE(heap),           CASE(every_block),
             CASE(out_of_line), CASE(two_buffers),     CASE(converging),     CASE(return_in_loop),
             CASE(after_macro), CASE(variables),       CASE(large_frames),   CASE(half_warps),
             CASE(full_heap)};

int main(int argc, char** argv) {
  int *out, *other, results[2] = {};
  cudaMalloc(&out, length * 4);  // @out
  cudaMalloc(&other, length * 4);
  cudaMemset(out, 0, length * 4);
  cudaMemset(other, 0, length * 4);
  for (const auto& each : cases) {
    if (strcmp(each.name, argv[1]) != 0) continue;
    const dim3 all(each.kernel == neighbour ? 1 : 4), threads(each.kernel == neighbour ? 1 : 64);
    int* second = each.kernel == variables ? managed : other;
    each.kernel<<<all, threads>>>(out, second, argc > 2);  // @launch
  }
  const cudaError_t status = cudaDeviceSynchronize();
  cudaMemcpy(&results[0], out, 4, cudaMemcpyDeviceToHost);
  cudaMemcpy(&results[1], other, 4, cudaMemcpyDeviceToHost);
  printf("%d %d %s\n", results[0], results[1], cudaGetErrorName(status));
  cudaFree(out);
  cudaFree(other);
}
