/* permission: the host writes to a buffer that it may only read, and ignores the error. */
#include "device.h"

int main(void) {
  const float weights[16] = {1};
  const cl_mem_flags host = FIXED ? CL_MEM_HOST_WRITE_ONLY : CL_MEM_HOST_READ_ONLY;
  open_device();
  cl_mem to = clCreateBuffer(context, CL_MEM_READ_ONLY | host, sizeof weights, NULL, NULL);
  clEnqueueWriteBuffer(queue, to, 1, 0, sizeof weights, weights, 0, NULL, NULL);  // Found here.
  clReleaseMemObject(to);
}
