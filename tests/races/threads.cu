// Several host threads use the runtime at once, and each launch has blocks enough for all cores.
// The argument chooses what they do. No kernel has a race of its own.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

constexpr int blocks = 48, width = 64, length = blocks * width;

__device__ int total;

__device__ __noinline__ int through_pointer(const int* values, int index) { return values[index]; }

// Enough work that no core takes all the blocks before the others have started.
__global__ void sum(int* values, int beyond) {
  __shared__ int tile[width];
  int own[2] = {0, 1};
  for (int round = 0; round < 20; ++round) {
    tile[threadIdx.x] = through_pointer(own, 1) + values[blockIdx.x * width + threadIdx.x];
    __syncthreads();
    own[0] = tile[width - 1 - threadIdx.x];
    __syncthreads();
  }
  atomicAdd(&total, own[0]);
  if (beyond == 0) return;
  values[beyond + blockIdx.x] = 1;
  // The cores come to this one for the first time when they are all under way.
  if (blockIdx.x >= blocks / 2) values[2 * beyond + blockIdx.x] = 2;
}

__global__ void use_heap(int*, int twice) {
  if (threadIdx.x >= 4) return;
  int* block = static_cast<int*>(malloc(64));
  block[threadIdx.x] = 1;
  atomicAdd(&total, block[threadIdx.x] * width / 4);
  free(block);
  if (twice != 0) free(block);
  if (threadIdx.x == 0 && blockIdx.x % 16 == 0) printf("block %d\n", blockIdx.x);
}

__global__ void give_up(int*, int) {
  if (blockIdx.x % 8 == 7) __trap();
}

void work(const std::string& what) {
  cudaStream_t stream;
  cudaEvent_t event;
  cudaStreamCreate(&stream);
  cudaEventCreate(&event);
  for (int round = 0; round < 3; ++round) {
    static size_t shared_answer;
    size_t own_answer = 0, all = 0;
    cudaMemGetInfo(what == "one-answer" ? &shared_answer : &own_answer, &all);
    std::vector<int> host(length);
    int* values = nullptr;
    cudaMalloc(&values, length * sizeof(int));
    cudaHostRegister(host.data(), length * sizeof(int), 0);
    cudaMemcpyAsync(values, host.data(), length * sizeof(int), cudaMemcpyHostToDevice, stream);
    const bool faults = what == "faults";
    sum<<<blocks, width, 0, stream>>>(values, faults ? length : 0);
    use_heap<<<blocks, width, 0, stream>>>(values, faults);
    if (what == "trap") give_up<<<blocks, width, 0, stream>>>(values, 0);
    cudaEventRecord(event, stream);
    cudaEventSynchronize(event);
    cudaMemset(values, 0, length * sizeof(int));
    cudaHostUnregister(host.data());
    cudaFree(values);
  }
  cudaEventDestroy(event);
  cudaStreamDestroy(stream);
}

int main(int, char** words) {
  std::vector<std::thread> threads;
  for (int each = 0; each < 3; ++each) threads.emplace_back(work, std::string(words[1]));
  for (std::thread& thread : threads) thread.join();
  int result = 0;
  cudaMemcpyFromSymbol(&result, total, sizeof result);
  std::printf("%d %s\n", result, cudaGetErrorName(cudaDeviceSynchronize()));
}
