// The calls that have a second entry point for the per-thread default stream. This file is compiled
// twice, and cuda_runtime_api.h picks the names.
#include "runtime.h"

namespace {

cudaError_t launch(CUfunction kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                   cudaStream_t stream) {
  return FORWARD(cuLaunchKernel, kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
                 stream, arguments, nullptr);
}

}  // namespace

cudaError_t cudaMallocAsync(void** out, size_t size, cudaStream_t stream) {
  return FORWARD(cuMemAllocAsync, as_out(out), size, stream);
}
cudaError_t cudaMallocFromPoolAsync(void** out, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return FORWARD(cuMemAllocFromPoolAsync, as_out(out), size, pool, stream);
}
cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  return FORWARD(cuMemFreeAsync, as_address(address), stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  if (kind == cudaMemcpyHostToDevice) return FORWARD(cuMemcpyHtoD, as_address(to), from, size);
  if (kind == cudaMemcpyDeviceToHost) return FORWARD(cuMemcpyDtoH, to, as_address(from), size);
  return FORWARD(cuMemcpy, as_address(to), as_address(from), size);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind == cudaMemcpyHostToDevice) {
    return FORWARD(cuMemcpyHtoDAsync, as_address(to), from, size, stream);
  }
  if (kind == cudaMemcpyDeviceToHost) {
    return FORWARD(cuMemcpyDtoHAsync, to, as_address(from), size, stream);
  }
  return FORWARD(cuMemcpyAsync, as_address(to), as_address(from), size, stream);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  CUDA_MEMCPY2D plan{};
  plan.srcMemoryType = kind == cudaMemcpyHostToDevice ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  plan.srcHost = from;
  plan.srcDevice = as_address(from);
  plan.srcPitch = from_pitch;
  plan.dstMemoryType = kind == cudaMemcpyDeviceToHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  plan.dstHost = to;
  plan.dstDevice = as_address(to);
  plan.dstPitch = to_pitch;
  plan.WidthInBytes = width;
  plan.Height = height;
  return FORWARD(cuMemcpy2D, &plan);
}

cudaError_t cudaMemset(void* to, int value, size_t size) {
  return FORWARD(cuMemsetD8, as_address(to), value, size);
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return FORWARD(cuMemsetD8Async, as_address(to), value, size, stream);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
  return launch(fakes::kernel_of(function), grid, block, arguments, shared, stream);
}

/// What `<<<...>>>` turns into since CUDA 13.
extern "C" cudaError_t __CUDART_API_PTSZ(__cudaLaunchKernel)(cudaKernel_t kernel, dim3 grid,
                                                             dim3 block, void** arguments,
                                                             size_t shared, cudaStream_t stream) {
  return launch(reinterpret_cast<CUfunction>(kernel), grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  CUlaunchConfig lower{};
  lower.gridDimX = config->gridDim.x;
  lower.hStream = config->stream;
  return FORWARD(cuLaunchKernelEx, &lower, fakes::kernel_of(function), arguments, nullptr);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return FORWARD(cuGraphLaunch, graph, stream);
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return FORWARD(cuStreamSynchronize, stream);
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return FORWARD(cuStreamGetDevice, stream, device);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return FORWARD(cuStreamBeginCapture, stream, static_cast<CUstreamCaptureMode>(mode));
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return FORWARD(cuStreamIsCapturing, stream, reinterpret_cast<CUstreamCaptureStatus*>(status));
}
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long*, cudaGraph_t*, const cudaGraphNode_t**,
                                     const cudaGraphEdgeData**, size_t*) {
  return cudaStreamIsCapturing(stream, status);
}
