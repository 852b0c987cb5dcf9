/* use-after-free: a kernel does not keep its arguments alive. */
#include "device.h"

int main(void) {
  const size_t items = 256;
  open_device();
  cl_kernel clear =
      build_kernel("clear", "kernel void clear(global int* out) { out[get_global_id(0)] = 0; }");
  cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, items * sizeof(int), NULL, NULL);
  clSetKernelArg(clear, 0, sizeof(cl_mem), &out);
  if (!FIXED) clReleaseMemObject(out);
  clEnqueueNDRangeKernel(queue, clear, 1, NULL, &items, NULL, 0, NULL, NULL);  // Found here.
  if (FIXED) clReleaseMemObject(out);
  clFinish(queue);
}
