/* One SGEMM of 1024 through CLBlast for each line of input. Prints its CPU and wall seconds. */
#include <time.h>

#include "../../examples/check/device.h"

enum { size = 1024, row_major = 101, not_transposed = 111 };

/* NOLINTNEXTLINE(readability-identifier-naming): Debian has the header in another package. */
int CLBlastSgemm(int layout, int a_form, int b_form, size_t m, size_t n, size_t k, float alpha,
                 cl_mem a, size_t a_offset, size_t a_pitch, cl_mem b, size_t b_offset,
                 size_t b_pitch, float beta, cl_mem c, size_t c_offset, size_t c_pitch,
                 cl_command_queue* queue, cl_event* event);

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(void) {
  static float ones[size * size];
  cl_mem matrices[3];
  open_device();
  for (int index = 0; index < size * size; ++index) ones[index] = 1;
  for (int index = 0; index < 3; ++index)
    matrices[index] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ones, ones, NULL);
  while (getchar() != EOF) {
    const double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    const double wall = seconds(CLOCK_MONOTONIC);
    float corner = 0;
    CLBlastSgemm(row_major, not_transposed, not_transposed, size, size, size, 1, matrices[0], 0,
                 size, matrices[1], 0, size, 0, matrices[2], 0, size, &queue, NULL);
    clEnqueueReadBuffer(queue, matrices[2], 1, 0, sizeof corner, &corner, 0, NULL, NULL);
    if (corner != size) return 1;
    printf("%f %f\n", seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu, seconds(CLOCK_MONOTONIC) - wall);
    fflush(stdout);
  }
  for (int index = 0; index < 3; ++index) clReleaseMemObject(matrices[index]);
}
