// The host's API, used correctly.
#include <numeric>
#include <vector>

#include "expect.h"

__device__ int table[8];

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

__global__ void __launch_bounds__(256) with_shared(int last) {
  __shared__ int fixed[256];
  extern __shared__ int dynamic[];
  fixed[last % 256] = dynamic[last] = 3;
  __syncthreads();
  EQUAL(fixed[last % 256] + dynamic[last], 6);
}

cudaMemoryType type_of(const void* address) {
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, address));
  return attributes.type;
}

void kinds_of_memory() {
  int *device = nullptr, *pinned = nullptr, *managed = nullptr, *mapped = nullptr;
  std::vector<int> own(1024, 1);
  OK(cudaMalloc(&device, 16));
  OK(cudaHostAlloc(&pinned, 16, cudaHostAllocMapped));
  OK(cudaMallocManaged(&managed, 16));
  EQUAL(reinterpret_cast<size_t>(device) % 256, 0);
  EQUAL(type_of(device + 1), cudaMemoryTypeDevice);
  EQUAL(type_of(pinned), cudaMemoryTypeHost);
  EQUAL(type_of(managed), cudaMemoryTypeManaged);
  EQUAL(type_of(own.data()), cudaMemoryTypeUnregistered);

  OK(cudaHostRegister(own.data(), 4096, cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(&mapped, own.data(), 0));
  add<<<1, 4>>>(mapped, 2);
  OK(cudaMemcpy(device, own.data(), 16, cudaMemcpyDefault));
  OK(cudaMemset(device, 1, 4));
  OK(cudaMemcpy(managed, device, 16, cudaMemcpyDeviceToDevice));
  OK(cudaMemPrefetchAsync(managed, 16, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
  OK(cudaMemcpy(pinned, managed, 16, cudaMemcpyDeviceToHost));
  EXPECT(pinned[0] == 0x01010101 && pinned[3] == 3 && own[4] == 1);
  OK(cudaHostUnregister(own.data()));
  OK(cudaFree(device));
  OK(cudaFree(managed));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(nullptr));

  size_t free_bytes = 0, total_bytes = 0;
  OK(cudaMemGetInfo(&free_bytes, &total_bytes));
  EXPECT(free_bytes > 0 && free_bytes <= total_bytes);
}

void pitches() {
  char in[2][3][5], out[2][3][5] = {};
  std::iota(&in[0][0][0], &in[0][0][0] + sizeof in, 0);
  char* rows = nullptr;
  size_t pitch = 0;
  OK(cudaMallocPitch(&rows, &pitch, 5, 3));
  EQUAL(pitch, 512);
  OK(cudaMemcpy2D(rows, pitch, in, 5, 5, 3, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(rows + pitch + 1, pitch, 99, 2, 2));
  OK(cudaMemcpy2D(out, 5, rows, pitch, 5, 3, cudaMemcpyDeviceToHost));
  EXPECT(out[0][0][1] == 1 && out[0][1][1] == 99 && out[0][2][2] == 99 && out[0][2][3] == 13);
  OK(cudaFree(rows));

  cudaPitchedPtr box{};
  OK(cudaMalloc3D(&box, make_cudaExtent(5, 3, 2)));
  OK(cudaMemset3D(box, 77, make_cudaExtent(5, 3, 2)));
  cudaMemcpy3DParms copy{};
  copy.srcPtr = make_cudaPitchedPtr(in, 5, 5, 3);
  copy.srcPos = make_cudaPos(1, 1, 1);
  copy.dstPtr = box;
  copy.extent = make_cudaExtent(2, 2, 1);
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
  copy = {nullptr,
          {},
          box,
          nullptr,
          {},
          make_cudaPitchedPtr(out, 5, 5, 3),
          make_cudaExtent(5, 3, 2),
          cudaMemcpyDeviceToHost};
  OK(cudaMemcpy3D(&copy));
  EXPECT(out[0][0][0] == 21 && out[0][1][1] == 27 && out[0][1][2] == 77 && out[1][0][0] == 77);
  OK(cudaFree(box.ptr));
}

void symbols() {
  void* address = nullptr;
  size_t bytes = 0;
  int value = 5;
  OK(cudaGetSymbolAddress(&address, table));
  OK(cudaGetSymbolSize(&bytes, table));
  EQUAL(bytes, 32);
  OK(cudaMemcpyToSymbolAsync(table, &value, 4, 28));
  add<<<1, 8>>>(static_cast<int*>(address), 2);
  OK(cudaMemcpyFromSymbol(&value, table, 4, 28));
  EQUAL(value, 7);
}

void streams_and_events() {
  cudaStream_t first = nullptr, second = nullptr;
  cudaEvent_t start = nullptr, added = nullptr;
  int least = 0, greatest = 0, priority = 0;
  unsigned flags = 0;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, greatest - 9));
  OK(cudaStreamGetPriority(second, &priority));
  OK(cudaStreamGetFlags(second, &flags));
  EXPECT(priority == greatest && flags == cudaStreamNonBlocking);
  OK(cudaEventCreate(&start));
  OK(cudaEventCreateWithFlags(&added, cudaEventBlockingSync));

  int *device = nullptr, *pinned = nullptr;
  OK(cudaMallocHost(&pinned, 4));
  OK(cudaEventRecord(start, first));
  OK(cudaMallocAsync(&device, 4, first));
  OK(cudaMemsetAsync(device, 0, 4, first));
  int amount = 6;
  void* arguments[] = {&device, &amount};
  OK(cudaLaunchKernel(reinterpret_cast<void*>(add), 1, 1, arguments, 0, first));
  OK(cudaEventRecord(added, first));
  OK(cudaStreamWaitEvent(second, added));
  OK(cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost, second));
  OK(cudaLaunchHostFunc(second, [](void* value) { *static_cast<int*>(value) *= 7; }, pinned));
  OK(cudaFreeAsync(device, second));
  OK(cudaStreamSynchronize(second));
  EQUAL(*pinned, 42);

  float milliseconds = -1;
  OK(cudaEventQuery(added));
  OK(cudaEventElapsedTime(&milliseconds, start, added));
  EXPECT(milliseconds > 0);
  OK(cudaFreeHost(pinned));
  for (cudaEvent_t event : {start, added}) OK(cudaEventDestroy(event));
  for (cudaStream_t stream : {first, second}) OK(cudaStreamDestroy(stream));
}

void limits() {
  cudaDeviceProp device{};
  int value = 0;
  OK(cudaGetDeviceProperties(&device, 0));
  EXPECT(device.warpSize == 32 && device.maxThreadsPerBlock == 1024 && device.major >= 8);
  EXPECT(device.sharedMemPerBlock == 49152 && device.maxGridSize[1] == 65535);
  OK(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0));
  EQUAL(value, device.multiProcessorCount);

  cudaFuncAttributes kernel{};
  OK(cudaFuncGetAttributes(&kernel, with_shared));
  EQUAL(kernel.sharedSizeBytes, 1024);
  EQUAL(kernel.maxThreadsPerBlock, 256);
  EQUAL(kernel.maxDynamicSharedSizeBytes, 48128);
  OK(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 80000));
  with_shared<<<1, 1, 80000>>>(19999);

  int grid = 0, block = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, add, 256, 0));
  EQUAL(value, device.maxThreadsPerMultiProcessor / 256);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, with_shared, 32, 70000));
  EQUAL(value, device.sharedMemPerMultiprocessor / 72048);
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
  EQUAL(grid * block, device.multiProcessorCount * device.maxThreadsPerMultiProcessor);
}

int main() {
  kinds_of_memory();
  pitches();
  symbols();
  streams_and_events();
  limits();
  return verdict();
}
