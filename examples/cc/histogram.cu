// Each block counts into shared memory that nothing has cleared. -DFIXED mends it.
#include <cstdio>

constexpr int bins = 16;

__global__ void histogram(unsigned* totals) {
  __shared__ unsigned counts[bins];
#ifdef FIXED
  if (threadIdx.x < bins) counts[threadIdx.x] = 0;
  __syncthreads();
#endif
  atomicAdd(&counts[threadIdx.x * 7 % bins], 1);  // @fault
  __syncthreads();
  if (threadIdx.x < bins) atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]);
}

int main() {
  unsigned host[bins];
  unsigned* totals = nullptr;
  cudaMalloc(&totals, sizeof host);
  cudaMemset(totals, 0, sizeof host);
  histogram<<<4, 128>>>(totals);
  cudaMemcpy(host, totals, sizeof host, cudaMemcpyDeviceToHost);
  cudaFree(totals);

  bool is_correct = true;
  for (const unsigned total : host) is_correct &= total == 4 * 128 / bins;
  puts(is_correct ? "correct" : "wrong");
}
