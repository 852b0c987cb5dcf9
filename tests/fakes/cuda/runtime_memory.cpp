// Allocation, apart from the stream-ordered kind.
#include <initializer_list>

#include "runtime.h"

namespace {

/// Unlike the driver, the runtime takes a size of 0, and gives a null pointer for it.
bool is_empty(void** out, size_t size) {
  if (out == nullptr || size != 0) return false;
  *out = nullptr;
  return true;
}

}  // namespace

cudaError_t cudaMalloc(void** out, size_t size) {
  return is_empty(out, size) ? cudaSuccess : FORWARD(cuMemAlloc, as_out(out), size);
}

cudaError_t cudaMallocManaged(void** out, size_t size, unsigned flags) {
  return FORWARD(cuMemAllocManaged, as_out(out), size, flags);
}

cudaError_t cudaMallocPitch(void** out, size_t* pitch, size_t width, size_t height) {
  return FORWARD(cuMemAllocPitch, as_out(out), pitch, width, height, 4);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* out, cudaExtent extent) {
  out->xsize = extent.width;
  out->ysize = extent.height;
  return cudaMallocPitch(&out->ptr, &out->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaFree(void* address) {
  return address == nullptr ? cudaSuccess : FORWARD(cuMemFree, as_address(address));
}

cudaError_t cudaHostAlloc(void** out, size_t size, unsigned flags) {
  return is_empty(out, size) ? cudaSuccess : FORWARD(cuMemHostAlloc, out, size, flags);
}
cudaError_t cudaMallocHost(void** out, size_t size) { return cudaHostAlloc(out, size, 0); }
cudaError_t cudaFreeHost(void* address) { return FORWARD(cuMemFreeHost, address); }

cudaError_t cudaHostRegister(void* address, size_t size, unsigned flags) {
  return FORWARD(cuMemHostRegister, address, size, flags);
}
cudaError_t cudaHostUnregister(void* address) { return FORWARD(cuMemHostUnregister, address); }

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format,
                              cudaExtent extent, unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR shape{extent.width, extent.height, extent.depth, CU_AD_FORMAT_FLOAT, 0,
                                flags};
  if (format->x == 8) shape.Format = CU_AD_FORMAT_UNSIGNED_INT8;
  if (format->x == 16) shape.Format = CU_AD_FORMAT_UNSIGNED_INT16;
  for (const int bits : {format->x, format->y, format->z, format->w}) {
    if (bits != 0) ++shape.NumChannels;
  }
  return FORWARD(cuArray3DCreate, reinterpret_cast<CUarray*>(array), &shape);
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width,
                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return array == nullptr ? cudaSuccess : FORWARD(cuArrayDestroy, reinterpret_cast<CUarray>(array));
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return FORWARD(cuMemGetInfo, free, total);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return FORWARD(cuDeviceGetDefaultMemPool, pool, device);
}
