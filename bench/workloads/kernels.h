/* What the CUDA and the OpenCL form of the kernels' benchmark share. Each takes a kernel's name and
 * a number of launches, and prints the least CPU time of one, the bytes it touches, and the
 * process's peak resident bytes. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum { add_length = 1 << 22, side = 256, tile = 16, sum_length = 1 << 20, group = 256 };

struct Problem {
  size_t inputs; /* Floats in each of `a` and `b`. */
  size_t outputs;
  size_t touched;
  float expected; /* In each output, where `a` is all ones and `b` all twos. */
};

static struct Problem problem_of(const char* name) {
  const size_t square = (size_t)side * side;
  const struct Problem add = {add_length, add_length, (size_t)3 * add_length, 3};
  const struct Problem sgemm = {square, square, 3 * square, 2 * side};
  const struct Problem sum = {sum_length, sum_length / group, sum_length + (sum_length / group),
                              group};
  if (strcmp(name, "add") == 0) return add;
  return strcmp(name, "sgemm") == 0 ? sgemm : sum;
}

static float* filled(size_t count, float value) {
  float* values = (float*)malloc(count * sizeof(float));
  for (size_t index = 0; index < count; ++index) values[index] = value;
  return values;
}

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + ((double)now.tv_nsec * 1e-9);
}

static int conclude(struct Problem problem, const float* results, double seconds) {
  for (size_t index = 0; index < problem.outputs; ++index) {
    if (results[index] != problem.expected) return 1;
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%.9f %zu %ld\n", seconds, problem.touched * sizeof(float), usage.ru_maxrss * 1024);
  return 0;
}
