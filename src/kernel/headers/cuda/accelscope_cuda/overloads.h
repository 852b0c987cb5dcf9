/* The runtime's C++ API. */
#ifndef ACCELSCOPE_CUDA_OVERLOADS_H
#define ACCELSCOPE_CUDA_OVERLOADS_H

#include <cuda_runtime_api.h>

/* Inlined even without optimisation, so that a stack starts at the program's own line. */
#define ACCELSCOPE_OVERLOAD static __inline__ __attribute__((always_inline, nodebug)) cudaError_t
#ifndef __clang__
#undef ACCELSCOPE_OVERLOAD
#define ACCELSCOPE_OVERLOAD static __inline__ __attribute__((always_inline, artificial)) cudaError_t
#endif

extern "C++" {

template <class Element>
ACCELSCOPE_OVERLOAD cudaMalloc(Element** address, size_t bytes) {
  return cudaMalloc((void**)address, bytes);
}

template <class Element>
ACCELSCOPE_OVERLOAD cudaMallocAsync(Element** address, size_t bytes, cudaStream_t stream) {
  return cudaMallocAsync((void**)address, bytes, stream);
}

template <class Element>
ACCELSCOPE_OVERLOAD cudaMallocManaged(Element** address, size_t bytes,
                                      unsigned flags = cudaMemAttachGlobal) {
  return cudaMallocManaged((void**)address, bytes, flags);
}

template <class Element>
ACCELSCOPE_OVERLOAD cudaMallocPitch(Element** address, size_t* pitch, size_t width, size_t height) {
  return cudaMallocPitch((void**)address, pitch, width, height);
}

template <class Element>
ACCELSCOPE_OVERLOAD cudaHostAlloc(Element** address, size_t bytes, unsigned flags) {
  return cudaHostAlloc((void**)address, bytes, flags);
}

template <class Element>
ACCELSCOPE_OVERLOAD cudaMallocHost(Element** address, size_t bytes, unsigned flags = 0) {
  return cudaHostAlloc((void**)address, bytes, flags);
}

template <class Element>
ACCELSCOPE_OVERLOAD cudaHostGetDevicePointer(Element** on_device, void* on_host, unsigned flags) {
  return cudaHostGetDevicePointer((void**)on_device, on_host, flags);
}

/* CUDA 13 has these two in place of those that take a device's number. */
ACCELSCOPE_OVERLOAD cudaMemPrefetchAsync(const void* address, size_t bytes, cudaMemLocation to,
                                         unsigned, cudaStream_t stream = 0) {
  return cudaMemPrefetchAsync(address, bytes,
                              to.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : to.id, stream);
}

ACCELSCOPE_OVERLOAD cudaMemAdvise(const void* address, size_t bytes, cudaMemoryAdvise advice,
                                  cudaMemLocation at) {
  return cudaMemAdvise(address, bytes, advice,
                       at.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : at.id);
}

ACCELSCOPE_OVERLOAD cudaEventCreate(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreateWithFlags(event, flags);
}

template <class Variable>
ACCELSCOPE_OVERLOAD cudaGetSymbolAddress(void** address, const Variable& symbol) {
  return cudaGetSymbolAddress(address, (const void*)&symbol);
}

template <class Variable>
ACCELSCOPE_OVERLOAD cudaGetSymbolSize(size_t* bytes, const Variable& symbol) {
  return cudaGetSymbolSize(bytes, (const void*)&symbol);
}

template <class Variable>
ACCELSCOPE_OVERLOAD cudaMemcpyToSymbol(const Variable& symbol, const void* from, size_t bytes,
                                       size_t offset = 0,
                                       cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol((const void*)&symbol, from, bytes, offset, kind);
}

template <class Variable>
ACCELSCOPE_OVERLOAD cudaMemcpyFromSymbol(void* to, const Variable& symbol, size_t bytes,
                                         size_t offset = 0,
                                         cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(to, (const void*)&symbol, bytes, offset, kind);
}

template <class Variable>
ACCELSCOPE_OVERLOAD cudaMemcpyToSymbolAsync(const Variable& symbol, const void* from, size_t bytes,
                                            size_t offset = 0,
                                            cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                            cudaStream_t stream = 0) {
  return cudaMemcpyToSymbolAsync((const void*)&symbol, from, bytes, offset, kind, stream);
}

template <class Variable>
ACCELSCOPE_OVERLOAD cudaMemcpyFromSymbolAsync(void* to, const Variable& symbol, size_t bytes,
                                              size_t offset = 0,
                                              cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                              cudaStream_t stream = 0) {
  return cudaMemcpyFromSymbolAsync(to, (const void*)&symbol, bytes, offset, kind, stream);
}

template <class Function>
ACCELSCOPE_OVERLOAD cudaLaunchKernel(Function* kernel, dim3 blocks, dim3 threads, void** arguments,
                                     size_t shared_bytes = 0, cudaStream_t stream = 0) {
  return cudaLaunchKernel((const void*)kernel, blocks, threads, arguments, shared_bytes, stream);
}

template <class Function>
ACCELSCOPE_OVERLOAD cudaLaunchCooperativeKernel(Function* kernel, dim3 blocks, dim3 threads,
                                                void** arguments, size_t shared_bytes = 0,
                                                cudaStream_t stream = 0) {
  return cudaLaunchCooperativeKernel((const void*)kernel, blocks, threads, arguments, shared_bytes,
                                     stream);
}

template <class Function>
ACCELSCOPE_OVERLOAD cudaFuncGetAttributes(cudaFuncAttributes* attributes, Function* kernel) {
  return cudaFuncGetAttributes(attributes, (const void*)kernel);
}

template <class Function>
ACCELSCOPE_OVERLOAD cudaFuncSetAttribute(Function* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute((const void*)kernel, attribute, value);
}

template <class Function>
ACCELSCOPE_OVERLOAD cudaFuncSetCacheConfig(Function* kernel, cudaFuncCache preference) {
  return cudaFuncSetCacheConfig((const void*)kernel, preference);
}

template <class Function>
ACCELSCOPE_OVERLOAD cudaFuncSetSharedMemConfig(Function* kernel, cudaSharedMemConfig banks) {
  return cudaFuncSetSharedMemConfig((const void*)kernel, banks);
}

template <class Function>
ACCELSCOPE_OVERLOAD cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function kernel,
                                                                  int threads,
                                                                  size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, threads,
                                                       shared_bytes);
}

/* The largest of the block sizes with which a multiprocessor holds the most threads. */
template <class BytesFor, class Function>
ACCELSCOPE_OVERLOAD cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* grid_size, int* block_size,
                                                                   Function kernel,
                                                                   BytesFor shared_bytes_for,
                                                                   int limit = 0) {
  cudaFuncAttributes attributes;
  int multiprocessors = 0;
  cudaError_t error = cudaFuncGetAttributes(&attributes, (const void*)kernel);
  if (error != cudaSuccess) return error;
  if (!grid_size || !block_size || limit < 0) return cudaErrorInvalidValue;
  error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  if (limit == 0 || limit > attributes.maxThreadsPerBlock) limit = attributes.maxThreadsPerBlock;

  *grid_size = *block_size = 0;
  for (int threads = limit; threads > 0 && error == cudaSuccess;
       threads = (threads - 1) / 32 * 32) {
    int blocks = 0;
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, (const void*)kernel, threads,
                                                          shared_bytes_for(threads));
    if (blocks * multiprocessors * threads > *grid_size * *block_size) {
      *grid_size = blocks * multiprocessors;
      *block_size = threads;
    }
  }
  return error;
}

template <class Function>
ACCELSCOPE_OVERLOAD cudaOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size,
                                                       Function kernel, size_t shared_bytes = 0,
                                                       int limit = 0) {
  return cudaOccupancyMaxPotentialBlockSizeVariableSMem(
      grid_size, block_size, kernel, [=](int) { return shared_bytes; }, limit);
}
}

#undef ACCELSCOPE_OVERLOAD

#endif
