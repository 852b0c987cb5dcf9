// The grid is rounded up to whole blocks, and the last block runs past the end. -DFIXED mends it.
#include <cstdio>
#include <vector>

__global__ void scale(float* values, int count, float factor) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
  if (index >= count) return;
#endif
  values[index] *= factor;  // @fault
}

int main() {
  constexpr int count = 1000;
  std::vector<float> host(count, 2);
  float* device = nullptr;
  cudaMalloc(&device, count * sizeof(float));
  cudaMemcpy(device, host.data(), count * sizeof(float), cudaMemcpyHostToDevice);
  scale<<<(count + 255) / 256, 256>>>(device, count, 3);
  cudaMemcpy(host.data(), device, count * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(device);
  puts(host == std::vector<float>(count, 6) ? "correct" : "wrong");
}
