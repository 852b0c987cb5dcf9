/* The runtime's C API. */
#ifndef __CUDA_RUNTIME_API_H__
#define __CUDA_RUNTIME_API_H__

#include <driver_types.h>

#define CUDART_VERSION 12080

#ifdef __cplusplus
extern "C" {
#endif

#define ACCELSCOPE_API(name, ...) cudaError_t name(__VA_ARGS__) ACCELSCOPE_RUNTIME(name)
#define ACCELSCOPE_STREAM cudaStream_t stream ACCELSCOPE_DEFAULT(0)

/* Errors. */
ACCELSCOPE_API(cudaGetLastError, void);
ACCELSCOPE_API(cudaPeekAtLastError, void);
const char* cudaGetErrorName(cudaError_t error) ACCELSCOPE_RUNTIME(cudaGetErrorName);
const char* cudaGetErrorString(cudaError_t error) ACCELSCOPE_RUNTIME(cudaGetErrorString);

/* The device. */
ACCELSCOPE_API(cudaGetDeviceCount, int* count);
ACCELSCOPE_API(cudaGetDevice, int* device);
ACCELSCOPE_API(cudaSetDevice, int device);
ACCELSCOPE_API(cudaChooseDevice, int* device, const struct cudaDeviceProp* wanted);
ACCELSCOPE_API(cudaGetDeviceProperties, struct cudaDeviceProp* properties, int device);
ACCELSCOPE_API(cudaDeviceGetAttribute, int* value, enum cudaDeviceAttr attribute, int device);
ACCELSCOPE_API(cudaDeviceCanAccessPeer, int* can_access, int device, int peer);
ACCELSCOPE_API(cudaDeviceEnablePeerAccess, int peer, unsigned flags);
ACCELSCOPE_API(cudaDeviceDisablePeerAccess, int peer);
ACCELSCOPE_API(cudaSetDeviceFlags, unsigned flags);
ACCELSCOPE_API(cudaGetDeviceFlags, unsigned* flags);
ACCELSCOPE_API(cudaDeviceSetLimit, enum cudaLimit limit, size_t value);
ACCELSCOPE_API(cudaDeviceGetLimit, size_t* value, enum cudaLimit limit);
ACCELSCOPE_API(cudaDeviceSetCacheConfig, enum cudaFuncCache preference);
ACCELSCOPE_API(cudaDeviceGetCacheConfig, enum cudaFuncCache* preference);
ACCELSCOPE_API(cudaDeviceSetSharedMemConfig, enum cudaSharedMemConfig banks);
ACCELSCOPE_API(cudaDeviceSynchronize, void);
ACCELSCOPE_API(cudaDeviceReset, void);
ACCELSCOPE_API(cudaThreadSynchronize, void);
ACCELSCOPE_API(cudaThreadExit, void);
ACCELSCOPE_API(cudaDriverGetVersion, int* version);
ACCELSCOPE_API(cudaRuntimeGetVersion, int* version);
ACCELSCOPE_API(cudaProfilerStart, void);
ACCELSCOPE_API(cudaProfilerStop, void);

/* Memory. */
ACCELSCOPE_API(cudaMalloc, void** address, size_t bytes);
ACCELSCOPE_API(cudaMallocAsync, void** address, size_t bytes, cudaStream_t stream);
ACCELSCOPE_API(cudaMallocManaged, void** address, size_t bytes,
               unsigned flags ACCELSCOPE_DEFAULT(cudaMemAttachGlobal));
ACCELSCOPE_API(cudaMallocPitch, void** address, size_t* pitch, size_t width, size_t height);
ACCELSCOPE_API(cudaMalloc3D, struct cudaPitchedPtr* pitched, struct cudaExtent extent);
ACCELSCOPE_API(cudaFree, void* address);
ACCELSCOPE_API(cudaFreeAsync, void* address, cudaStream_t stream);
ACCELSCOPE_API(cudaMallocHost, void** address, size_t bytes);
ACCELSCOPE_API(cudaHostAlloc, void** address, size_t bytes, unsigned flags);
ACCELSCOPE_API(cudaFreeHost, void* address);
ACCELSCOPE_API(cudaHostRegister, void* address, size_t bytes, unsigned flags);
ACCELSCOPE_API(cudaHostUnregister, void* address);
ACCELSCOPE_API(cudaHostGetDevicePointer, void** mapped, void* on_host, unsigned flags);
ACCELSCOPE_API(cudaPointerGetAttributes, struct cudaPointerAttributes* attributes,
               const void* address);
ACCELSCOPE_API(cudaMemGetInfo, size_t* free_bytes, size_t* total_bytes);
ACCELSCOPE_API(cudaMemPrefetchAsync, const void* address, size_t bytes, int device,
               ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaMemAdvise, const void* address, size_t bytes, enum cudaMemoryAdvise advice,
               int device);
ACCELSCOPE_API(cudaStreamAttachMemAsync, cudaStream_t stream, void* address,
               size_t bytes ACCELSCOPE_DEFAULT(0),
               unsigned flags ACCELSCOPE_DEFAULT(cudaMemAttachSingle));

/* Copies and fills. */
ACCELSCOPE_API(cudaMemcpy, void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind);
ACCELSCOPE_API(cudaMemcpyAsync, void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind,
               ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaMemcpyPeer, void* to, int to_device, const void* from, int from_device,
               size_t bytes);
ACCELSCOPE_API(cudaMemcpyPeerAsync, void* to, int to_device, const void* from, int from_device,
               size_t bytes, ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaMemcpy2D, void* to, size_t to_pitch, const void* from, size_t from_pitch,
               size_t width, size_t height, enum cudaMemcpyKind kind);
ACCELSCOPE_API(cudaMemcpy2DAsync, void* to, size_t to_pitch, const void* from, size_t from_pitch,
               size_t width, size_t height, enum cudaMemcpyKind kind, ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaMemcpy3D, const struct cudaMemcpy3DParms* box);
ACCELSCOPE_API(cudaMemcpy3DAsync, const struct cudaMemcpy3DParms* box, ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaMemset, void* to, int value, size_t bytes);
ACCELSCOPE_API(cudaMemsetAsync, void* to, int value, size_t bytes, ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaMemset2D, void* to, size_t pitch, int value, size_t width, size_t height);
ACCELSCOPE_API(cudaMemset2DAsync, void* to, size_t pitch, int value, size_t width, size_t height,
               ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaMemset3D, struct cudaPitchedPtr to, int value, struct cudaExtent extent);
ACCELSCOPE_API(cudaMemset3DAsync, struct cudaPitchedPtr to, int value, struct cudaExtent extent,
               ACCELSCOPE_STREAM);

/* Symbols. */
ACCELSCOPE_API(cudaGetSymbolAddress, void** address, const void* symbol);
ACCELSCOPE_API(cudaGetSymbolSize, size_t* bytes, const void* symbol);
ACCELSCOPE_API(cudaMemcpyToSymbol, const void* symbol, const void* from, size_t bytes,
               size_t offset ACCELSCOPE_DEFAULT(0),
               enum cudaMemcpyKind kind ACCELSCOPE_DEFAULT(cudaMemcpyHostToDevice));
ACCELSCOPE_API(cudaMemcpyFromSymbol, void* to, const void* symbol, size_t bytes,
               size_t offset ACCELSCOPE_DEFAULT(0),
               enum cudaMemcpyKind kind ACCELSCOPE_DEFAULT(cudaMemcpyDeviceToHost));
ACCELSCOPE_API(cudaMemcpyToSymbolAsync, const void* symbol, const void* from, size_t bytes,
               size_t offset, enum cudaMemcpyKind kind, ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaMemcpyFromSymbolAsync, void* to, const void* symbol, size_t bytes, size_t offset,
               enum cudaMemcpyKind kind, ACCELSCOPE_STREAM);

/* Streams and events. */
ACCELSCOPE_API(cudaStreamCreate, cudaStream_t* stream);
ACCELSCOPE_API(cudaStreamCreateWithFlags, cudaStream_t* stream, unsigned flags);
ACCELSCOPE_API(cudaStreamCreateWithPriority, cudaStream_t* stream, unsigned flags, int priority);
ACCELSCOPE_API(cudaStreamDestroy, cudaStream_t stream);
ACCELSCOPE_API(cudaStreamGetFlags, cudaStream_t stream, unsigned* flags);
ACCELSCOPE_API(cudaStreamGetPriority, cudaStream_t stream, int* priority);
ACCELSCOPE_API(cudaDeviceGetStreamPriorityRange, int* least, int* greatest);
ACCELSCOPE_API(cudaStreamSynchronize, cudaStream_t stream);
ACCELSCOPE_API(cudaStreamQuery, cudaStream_t stream);
ACCELSCOPE_API(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event,
               unsigned flags ACCELSCOPE_DEFAULT(0));
ACCELSCOPE_API(cudaStreamAddCallback, cudaStream_t stream, cudaStreamCallback_t callback,
               void* data, unsigned flags);
ACCELSCOPE_API(cudaLaunchHostFunc, cudaStream_t stream, cudaHostFn_t function, void* data);
ACCELSCOPE_API(cudaEventCreate, cudaEvent_t* event);
ACCELSCOPE_API(cudaEventCreateWithFlags, cudaEvent_t* event, unsigned flags);
ACCELSCOPE_API(cudaEventDestroy, cudaEvent_t event);
ACCELSCOPE_API(cudaEventRecord, cudaEvent_t event, ACCELSCOPE_STREAM);
ACCELSCOPE_API(cudaEventSynchronize, cudaEvent_t event);
ACCELSCOPE_API(cudaEventQuery, cudaEvent_t event);
ACCELSCOPE_API(cudaEventElapsedTime, float* milliseconds, cudaEvent_t start, cudaEvent_t end);

/* Kernels. Clang calls the first two by these very names. */
unsigned __cudaPushCallConfiguration(dim3 blocks, dim3 threads,
                                     size_t shared_bytes ACCELSCOPE_DEFAULT(0), ACCELSCOPE_STREAM);
cudaError_t cudaLaunchKernel(const void* kernel, dim3 blocks, dim3 threads, void** arguments,
                             size_t shared_bytes, cudaStream_t stream);
ACCELSCOPE_API(cudaLaunchCooperativeKernel, const void* kernel, dim3 blocks, dim3 threads,
               void** arguments, size_t shared_bytes, cudaStream_t stream);
ACCELSCOPE_API(cudaFuncGetAttributes, struct cudaFuncAttributes* attributes, const void* kernel);
ACCELSCOPE_API(cudaFuncSetAttribute, const void* kernel, enum cudaFuncAttribute attribute,
               int value);
ACCELSCOPE_API(cudaFuncSetCacheConfig, const void* kernel, enum cudaFuncCache preference);
ACCELSCOPE_API(cudaFuncSetSharedMemConfig, const void* kernel, enum cudaSharedMemConfig banks);
ACCELSCOPE_API(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, const void* kernel,
               int threads, size_t shared_bytes);

#undef ACCELSCOPE_STREAM
#undef ACCELSCOPE_API

#ifdef __cplusplus
}
#endif

static __inline__ struct cudaPitchedPtr make_cudaPitchedPtr(void* address, size_t pitch,
                                                            size_t width, size_t height) {
  struct cudaPitchedPtr made = {address, pitch, width, height};
  return made;
}

static __inline__ struct cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) {
  struct cudaExtent made = {width, height, depth};
  return made;
}

static __inline__ struct cudaPos make_cudaPos(size_t x, size_t y, size_t z) {
  struct cudaPos made = {x, y, z};
  return made;
}

#endif
