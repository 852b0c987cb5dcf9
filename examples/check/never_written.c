/* uninitialized-read: the size of the upload is in elements, where it should be in bytes. */
#include "device.h"

int main(void) {
  float data[100] = {0};
  open_device();
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, NULL);
  clEnqueueWriteBuffer(queue, buffer, 1, 0, FIXED ? sizeof data : 100, data, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, buffer, 1, 0, sizeof data, data, 0, NULL, NULL);  // Found here.
  clReleaseMemObject(buffer);
}
