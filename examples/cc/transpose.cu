// A tile is read before the block's other threads have filled it. -DFIXED mends it.
#include <cstdio>

constexpr int side = 64;
constexpr int tile_side = 16;

__global__ void transpose(const float* in, float* out) {
  __shared__ float tile[tile_side][tile_side + 1];
  const int left = blockIdx.x * tile_side, top = blockIdx.y * tile_side;
  const int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[(top + y) * side + left + x];  // @fault
#ifdef FIXED
  __syncthreads();
#endif
  out[(left + y) * side + top + x] = tile[x][y];
}

int main() {
  float *in = nullptr, *out = nullptr;
  cudaMallocManaged(&in, side * side * sizeof(float));
  cudaMallocManaged(&out, side * side * sizeof(float));
  for (int index = 0; index < side * side; ++index) in[index] = index;
  transpose<<<dim3(side / tile_side, side / tile_side), dim3(tile_side, tile_side)>>>(in, out);
  cudaDeviceSynchronize();

  bool is_correct = true;
  for (int index = 0; index < side * side; ++index)
    is_correct &= out[index] == in[index % side * side + index / side];
  cudaFree(in);
  cudaFree(out);
  puts(is_correct ? "correct" : "wrong");
}
