#include "kernels.h"

__global__ void add(const float* a, const float* b, float* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void sgemm(const float* a, const float* b, float* c, int n) {
  __shared__ float as[tile][tile];
  __shared__ float bs[tile][tile];
  int x = threadIdx.x, y = threadIdx.y;
  int column = blockIdx.x * tile + x, row = blockIdx.y * tile + y;
  float total = 0;
  for (int at = 0; at < n; at += tile) {
    as[y][x] = a[row * n + at + x];
    bs[y][x] = b[(at + y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) total += as[y][k] * bs[k][x];
    __syncthreads();
  }
  c[row * n + column] = total;
}

__global__ void sum(const float* a, const float* b, float* c, int n) {
  __shared__ float partial[group];
  int t = threadIdx.x, i = blockIdx.x * group + t;
  partial[t] = i < n ? a[i] : 0;
  __syncthreads();
  for (int half = group / 2; half > 0; half /= 2) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t == 0) c[blockIdx.x] = partial[0];
}

static float* on_device(const float* values, size_t count) {
  float* copy;
  cudaMalloc(&copy, count * sizeof(float));
  cudaMemcpy(copy, values, count * sizeof(float), cudaMemcpyHostToDevice);
  return copy;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const Problem problem = problem_of(argv[1]);
  float* results = filled(problem.outputs, 0);
  float* a = on_device(filled(problem.inputs, 1), problem.inputs);
  float* b = on_device(filled(problem.inputs, 2), problem.inputs);
  float* c = on_device(results, problem.outputs);
  double least = 1e9;
  for (int left = atoi(argv[2]); left > 0; --left) {
    const double start = cpu_seconds();
    if (strcmp(argv[1], "add") == 0) {
      add<<<add_length / group, group>>>(a, b, c, add_length);
    } else if (strcmp(argv[1], "sgemm") == 0) {
      sgemm<<<dim3(side / tile, side / tile), dim3(tile, tile)>>>(a, b, c, side);
    } else {
      sum<<<sum_length / group, group>>>(a, b, c, sum_length);
    }
    cudaDeviceSynchronize();
    least = fmin(least, cpu_seconds() - start);
  }
  cudaMemcpy(results, c, problem.outputs * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(a);
  cudaFree(b);
  cudaFree(c);
  return conclude(problem, results, least);
}
