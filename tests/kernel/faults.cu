// Usage: faults CASE 0|1. With 1 the case is faulty, at the lines that are marked with its name.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr int count = 64;

__constant__ int constants[count];
__device__ int variable[count];
__device__ int flag;

#define KERNEL(name) __global__ void name(int* data, int* other, int bad)
#define SELF static_cast<int>(threadIdx.x)

KERNEL(global_write) { data[SELF + bad] = 1; }                 // @global_write
KERNEL(global_read) { other[SELF] = data[SELF - bad]; }        // @global_read
KERNEL(global_atomic) { atomicAdd(&data[SELF + bad], 1); }     // @global_atomic
KERNEL(constant_read) { data[SELF] = constants[SELF + bad]; }  // @constant_read
KERNEL(variable_write) { variable[SELF + bad] = 1; }           // @variable_write

__global__ void neighbour(int* data, ptrdiff_t index) { data[index] = 1; }  // @neighbour

KERNEL(shared_write) {
  __shared__ int first[count], second[count];
  second[SELF] = 2;
  first[SELF + bad] = 1;  // @shared_write
  __syncthreads();
  data[SELF] = first[count - 1] + second[0];
}

KERNEL(dynamic_write) {
  extern __shared__ int dynamic[];
  dynamic[SELF + bad] = 1;  // @dynamic_write
}

KERNEL(local_write) {
  int first[4] = {}, second[4] = {};
  first[SELF % 4 + bad] = 1;  // @local_write
  data[SELF] = first[SELF % 2] + second[SELF % 3];
}

KERNEL(heap_write) {
  int* block = new int[2];
  block[1 + bad] = 1;  // @heap_write
  delete[] block;
}

KERNEL(heap_after_free) {
  int* block = static_cast<int*>(malloc(4));
  if (bad) free(block);
  *block = 1;  // @heap_after_free
  if (!bad) free(block);
}

KERNEL(heap_double_free) {
  void* block = malloc(4);
  free(block);
  if (bad) free(block);  // @heap_double_free
}

KERNEL(host_pointer) { data[SELF] = 1; }  // @host_pointer
KERNEL(after_free) { data[SELF] = 1; }    // @after_free

KERNEL(misaligned_vector) {
  const int4 all = *reinterpret_cast<int4*>(data + 4 + bad);  // @misaligned_vector
  other[SELF] = all.x + all.w;
}

KERNEL(misaligned_shared) {
  __shared__ __align__(4) half values[2 * count + 2];
  *reinterpret_cast<half2*>(values + 2 * SELF + bad) = __float2half2_rn(1);  // @misaligned_shared
}

KERNEL(misaligned_at_end) {
  if (SELF != 0) return;
  *reinterpret_cast<int*>(reinterpret_cast<char*>(&flag) + bad) = 1;  // @misaligned_at_end
}

KERNEL(constant_write) {
  int* target = bad ? constants : variable;
  target[SELF] = 1;  // @constant_write
}

KERNEL(unwritten_global) { other[SELF] = data[SELF]; }  // @unwritten_global

KERNEL(unwritten_shared) {
  __shared__ int tile[count];
  if (SELF >= bad) tile[SELF] = 1;
  __syncthreads();
  data[SELF] = tile[count - 1 - SELF];  // @unwritten_shared
}

// The second access is that of the thread at `distance`.
template <int distance, bool in_shared>
KERNEL(exchange) {
  __shared__ int tile[count];
  int* cells = in_shared ? tile : data;
  cells[SELF] = 0;
  __syncthreads();
  cells[SELF] = SELF + 1;  // @exchange_write
  if (!bad) distance < 32 ? __syncwarp() : __syncthreads();
  other[SELF] = cells[SELF ^ distance];  // @exchange_read
}

KERNEL(warp_barrier_for_block) {
  __shared__ int tile[count];
  tile[SELF] = 0;
  __syncthreads();
  tile[SELF] = SELF + 1;  // @warp_barrier_write
  bad ? __syncwarp() : __syncthreads();
  other[SELF] = tile[SELF ^ 32];  // @warp_barrier_read
}

KERNEL(between_blocks) {
  if (SELF != 0) return;
  if (!bad) return void(atomicAdd(data, 1));
  *data += 1;  // @between_blocks
}

KERNEL(no_fence) {
  if (SELF != 0) return;
  data[blockIdx.x] = 1;  // @no_fence_write
  if (!bad) __threadfence();
  if (atomicAdd(&flag, 1) == 0) return;
  if (!bad) __threadfence();
  *other = data[1 - blockIdx.x];  // @no_fence_read
}

KERNEL(divergent_barrier) {
  if (SELF < count - bad) __syncthreads();  // @divergent_barrier
  data[SELF] = 1;
}

KERNEL(divergent_group) {
  const auto block = cooperative_groups::this_thread_block();
  for (int round = 0; round < 2 + bad * (SELF / 32); ++round) block.sync();  // @divergent_group
  data[SELF] = 1;
}

KERNEL(outside_mask) {
  if (SELF < 16 + bad) data[SELF] = __shfl_sync(0xffff, SELF, 0);  // @outside_mask
}

KERNEL(spin) {
  if (SELF == count - 1 && !bad) atomicExch(&flag, 1);
  while (atomicAdd(&flag, 0) == 0) continue;  // @spin
}

int main(int, char** words) {
  const auto is = [&](const char* name) { return strcmp(words[1], name) == 0; };
  const int bad = atoi(words[2]);
  constexpr size_t bytes = count * sizeof(int);
  int *data = nullptr, *other = nullptr;
  int host[count + 1] = {};
  cudaMalloc(&data, bytes);   // @data
  cudaMalloc(&other, bytes);  // @other
  cudaMemset(data, 0, is("unwritten_global") && bad ? count : bytes);
  cudaMemset(other, 0, bytes);

#define CASE(name, blocks, ...) \
  if (is(name)) __VA_ARGS__<<<blocks, count, bytes>>>(data, other, bad)
#define PLAIN(name) CASE(#name, 1, name)
  PLAIN(global_write);
  PLAIN(global_read);
  PLAIN(global_atomic);
  PLAIN(constant_read);
  PLAIN(variable_write);
  PLAIN(shared_write);
  PLAIN(dynamic_write);
  PLAIN(local_write);
  PLAIN(heap_write);
  PLAIN(heap_after_free);
  PLAIN(heap_double_free);
  PLAIN(misaligned_vector);
  PLAIN(misaligned_shared);
  PLAIN(misaligned_at_end);
  PLAIN(constant_write);
  PLAIN(unwritten_global);
  PLAIN(unwritten_shared);
  PLAIN(warp_barrier_for_block);
  PLAIN(divergent_barrier);
  PLAIN(divergent_group);
  PLAIN(outside_mask);
  PLAIN(spin);
  CASE("shared_in_warp", 1, exchange<1, true>);
  CASE("shared_in_block", 1, exchange<32, true>);
  CASE("global_in_warp", 1, exchange<1, false>);
  CASE("global_in_block", 1, exchange<32, false>);
  CASE("between_blocks", 2, between_blocks);
  CASE("no_fence", 2, no_fence);

  if (is("neighbour")) {
    neighbour<<<1, 1>>>(data, bad ? other - data : 0);
    cudaMemcpy(host, other, bytes, cudaMemcpyDeviceToHost);
    printf("the neighbour has %d\n", host[0]);
  }
  if (is("host_pointer")) host_pointer<<<1, count>>>(bad ? host : data, other, bad);
  if (is("long_copy")) cudaMemcpy(data, host, bytes + bad, cudaMemcpyHostToDevice);  // @long_copy
  if (is("inner_free") && bad) cudaFree(data + 1);                                   // @inner_free
  if (is("wrong_free") && bad) cudaFreeHost(data);                                   // @wrong_free
  cudaFree(data);                                                                    // @free
  if (is("after_free")) after_free<<<1, count>>>(bad ? data : other, other, bad);
  if (is("double_free") && bad) cudaFree(data);  // @double_free
  if (!is("leak") || !bad) cudaFree(other);
}
