// C++ in kernels, vector types, each kind of variable, and the device's heap.
#include <cassert>

#include "expect.h"

static_assert(alignof(char4) == 4 && alignof(short4) == 8 && alignof(float2) == 8, "");
static_assert(alignof(float3) == 4 && alignof(int4) == 16 && alignof(double2) == 16, "");
static_assert(sizeof(uchar3) == 3 && sizeof(dim3) == 12, "");

__constant__ float weights[3] = {1, 2, 3};
__device__ int counter = 40;
__managed__ int seen_by_both = 1;

template <class Element, int count>
struct Small {
  Element items[count];
  __device__ Element& operator[](int index) { return items[index]; }
};

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int doubled(int n) { return 2 * n; }
__device__ int (*const operations[])(int) = {fibonacci, doubled};

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  __device__ explicit Square(int length) : side(length) {}
  __device__ int area() const override { return side * side; }
};

__global__ void calls(Small<int, 3> given) {
  EQUAL(operations[threadIdx.x](given[2]), threadIdx.x == 0 ? 55 : 20);
  given[threadIdx.x] = 0;
  EQUAL(given[0] + given[1], threadIdx.x == 0 ? 2 : 1);
  const Shape* shape = new Square(threadIdx.x + 3);
  EQUAL(shape->area(), threadIdx.x == 0 ? 9 : 16);
  delete shape;

  auto* bytes = static_cast<char*>(malloc(8));
  memset(bytes, 7, 8);
  memcpy(bytes + 2, "ab", 2);
  EXPECT(bytes[1] == 7 && bytes[3] == 'b');
  assert(bytes[4] == 7);
  free(bytes);
}

template <class Function>
__global__ void apply(int* out, Function function) {
  out[threadIdx.x] = function(threadIdx.x);
}

__global__ void __launch_bounds__(64) vectors(const float4* __restrict__ in, float2* out) {
  extern __shared__ float4 staged[];
  const dim3 size = blockDim;
  const uint3 self = threadIdx;
  staged[self.x] = __ldg(in + self.x);
  __syncthreads();
  const float4 mirrored = staged[size.x - 1 - self.x];
  __stcs(out + self.x, make_float2(mirrored.x * weights[1], mirrored.w));
}

__global__ void variables() {
  int local[5];
  for (int index = 0; index < 5; ++index) local[index] = index * counter;
  seen_by_both += local[seen_by_both];
  counter += warpSize;
}

__global__ void heap_limit() {
  void* block = malloc(12 << 20);
  EXPECT(block != nullptr && malloc(64 << 20) == nullptr);
  free(block);
}

int main() {
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  heap_limit<<<1, 1>>>();
  calls<<<1, 2>>>({{1, 2, 10}});

  int* numbers = nullptr;
  OK(cudaMallocManaged(&numbers, 4 * sizeof(int)));
  const int offset = 5;
  apply<<<1, 4>>>(numbers, [=] __device__(int index) { return index * index + offset; });
  OK(cudaDeviceSynchronize());
  EQUAL(numbers[3], 14);
  OK(cudaFree(numbers));

  float4* in = nullptr;
  float2* out = nullptr;
  OK(cudaMallocHost(&in, 64 * sizeof(float4)));
  OK(cudaMallocManaged(&out, 64 * sizeof(float2)));
  for (int index = 0; index < 64; ++index) in[index] = make_float4(index, 0, 0, -index);
  const float ten = 10;
  OK(cudaMemcpyToSymbol(weights, &ten, sizeof ten, sizeof(float)));
  vectors<<<1, 64, 64 * sizeof(float4)>>>(in, out);
  OK(cudaDeviceSynchronize());
  EXPECT(out[1].x == 620 && out[1].y == -62);
  OK(cudaFreeHost(in));
  OK(cudaFree(out));

  int count = 0;
  seen_by_both = 2;
  variables<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&count, counter, sizeof count));
  EXPECT(count == 72 && seen_by_both == 82);
  return verdict();
}
