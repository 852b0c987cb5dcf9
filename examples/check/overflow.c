/* out-of-bounds: 1,024 work-items run for 1,000 elements, and none checks its index. */
#include "device.h"

static const char* const faulty =
    "kernel void ramp(global float* out, int n) { int i = get_global_id(0); out[i] = i; }";
static const char* const fixed =
    "kernel void ramp(global float* out, int n) { int i = get_global_id(0); if (i < n) out[i] = i; "
    "}";

int main(void) {
  const int count = 1000;
  const size_t items = 1024;
  open_device();
  cl_kernel ramp = build_kernel("ramp", FIXED ? fixed : faulty);
  cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, count * sizeof(float), NULL, NULL);
  clSetKernelArg(ramp, 0, sizeof(cl_mem), &out);
  clSetKernelArg(ramp, 1, sizeof count, &count);
  clEnqueueNDRangeKernel(queue, ramp, 1, NULL, &items, NULL, 0, NULL, NULL);  // Found here.
  clFinish(queue);
  clReleaseMemObject(out);
}
