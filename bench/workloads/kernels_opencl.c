/* The algorithms of kernels.cu in OpenCL C. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "kernels.h"

static const char* source =
    "kernel void add(global const float* a, global const float* b, global float* c, int n) {\n"
    "  int i = get_global_id(0);\n"
    "  if (i < n) c[i] = a[i] + b[i];\n"
    "}\n"
    "kernel void sgemm(global const float* a, global const float* b, global float* c, int n) {\n"
    "  local float as[16][16];\n"
    "  local float bs[16][16];\n"
    "  int x = get_local_id(0), y = get_local_id(1);\n"
    "  int column = get_global_id(0), row = get_global_id(1);\n"
    "  float total = 0;\n"
    "  for (int at = 0; at < n; at += 16) {\n"
    "    as[y][x] = a[row * n + at + x];\n"
    "    bs[y][x] = b[(at + y) * n + column];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (int k = 0; k < 16; ++k) total += as[y][k] * bs[k][x];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  }\n"
    "  c[row * n + column] = total;\n"
    "}\n"
    "kernel void sum(global const float* a, global const float* b, global float* c, int n) {\n"
    "  local float partial[256];\n"
    "  int t = get_local_id(0), i = get_global_id(0);\n"
    "  partial[t] = i < n ? a[i] : 0;\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  for (int rest = 128; rest > 0; rest /= 2) {\n"
    "    if (t < rest) partial[t] += partial[t + rest];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  }\n"
    "  if (t == 0) c[get_group_id(0)] = partial[0];\n"
    "}\n";

static cl_mem pass(cl_context context, cl_kernel kernel, cl_uint index, float* values,
                   size_t count) {
  cl_mem buffer =
      clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(float), values, NULL);
  clSetKernelArg(kernel, index, sizeof(cl_mem), (const void*)&buffer);
  return buffer;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS) return 1;
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) return 1;
  cl_kernel kernel = clCreateKernel(program, argv[1], NULL);

  const struct Problem problem = problem_of(argv[1]);
  const int is_square = strcmp(argv[1], "sgemm") == 0;
  float* results = filled(problem.outputs, 0);
  pass(context, kernel, 0, filled(problem.inputs, 1), problem.inputs);
  pass(context, kernel, 1, filled(problem.inputs, 2), problem.inputs);
  cl_mem c = pass(context, kernel, 2, results, problem.outputs);
  const int n = is_square ? side : (int)problem.inputs;
  clSetKernelArg(kernel, 3, sizeof n, &n);
  const size_t items[] = {(size_t)n, (size_t)n};
  const size_t in_group[] = {is_square ? tile : group, tile};

  double least = 1e9;
  for (long left = strtol(argv[2], NULL, 10); left > 0; --left) {
    const double start = cpu_seconds();
    clEnqueueNDRangeKernel(queue, kernel, is_square ? 2 : 1, NULL, items, in_group, 0, NULL, NULL);
    clFinish(queue);
    const double seconds = cpu_seconds() - start;
    if (seconds < least) least = seconds;
  }
  clEnqueueReadBuffer(queue, c, CL_TRUE, 0, problem.outputs * sizeof(float), results, 0, NULL,
                      NULL);
  return conclude(problem, results, least);
}
