// The barrier is in a branch that only half of the threads take. -DFIXED mends it.
#include <cstdio>

constexpr int threads = 128;

__global__ void block_sum(int* total) {
  __shared__ int sums[threads];
  sums[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (int half = threads / 2; half > 0; half /= 2) {
#ifdef FIXED
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
#else
    if (threadIdx.x < half) {
      sums[threadIdx.x] += sums[threadIdx.x + half];
      __syncthreads();  // @fault
    }
#endif
  }
  if (threadIdx.x == 0) *total = sums[0];
}

int main() {
  int* total = nullptr;
  cudaMallocManaged(&total, sizeof(int));
  block_sum<<<1, threads>>>(total);
  cudaDeviceSynchronize();
  puts(*total == threads * (threads - 1) / 2 ? "correct" : "wrong");
  cudaFree(total);
}
