/* unused-memory: a size that is in bytes already is multiplied once more. */
#include "device.h"

int main(void) {
  const float data[100] = {0};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): this is the fault.
  const size_t bytes = FIXED ? sizeof data : sizeof data * sizeof(float);
  open_device();
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);  // Found here.
  clEnqueueWriteBuffer(queue, buffer, 1, 0, sizeof data, data, 0, NULL, NULL);
  clReleaseMemObject(buffer);
}
