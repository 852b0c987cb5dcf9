// The calls that have a second entry point for the per-thread default stream. This file is compiled
// twice, and cuda.h picks the names. Work is done at once, and kernels do nothing.
#include <algorithm>
#include <cstring>

#include "driver.h"

using fakes::address_of;
using fakes::pointer_to;

/// A test may set this to what every kernel does.
extern "C" {
[[gnu::weak]] void (*fakeKernelBody)() = nullptr;
}

namespace {

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
constexpr bool per_thread = true;
#else
constexpr bool per_thread = false;
#endif

CUresult enter(bool valid) {
  if (per_thread) __atomic_add_fetch(&fakeCudaPerThreadCalls, 1, __ATOMIC_RELAXED);
  return fakes::current_context == nullptr ? CUDA_ERROR_INVALID_CONTEXT : fakes::result_of(valid);
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  if (const CUresult result = enter(to != 0 && from != 0)) return result;
  std::memmove(pointer_to(to), pointer_to(from), size);
  return CUDA_SUCCESS;
}

template <class Value>
CUresult fill(CUdeviceptr to, Value value, size_t count) {
  if (const CUresult result = enter(to != 0)) return result;
  std::fill_n(static_cast<Value*>(pointer_to(to)), count, value);
  return CUDA_SUCCESS;
}

bool is_capturing(CUstream stream) { return !fakes::is_default(stream) && stream->is_capturing; }

/// A captured allocation only gets its address. The memory would come when the graph runs.
constexpr CUdeviceptr graph_address = 0xa00'0000'0000;

CUresult launch(CUfunction function, unsigned blocks) {
  if (fakeKernelBody != nullptr) fakeKernelBody();
  return enter(function != nullptr && blocks != 0);
}

}  // namespace

CUresult cuMemAllocAsync(CUdeviceptr* out, size_t size, CUstream stream) {
  if (const CUresult result = enter(true)) return result;
  if (!is_capturing(stream)) return fakes::allocate(out, size, fakes::context_of(stream));
  *out = graph_address;
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* out, size_t size, CUmemoryPool pool,
                                 CUstream /*stream*/) {
  if (const CUresult result = enter(pool != nullptr)) return result;
  CUctx_st owner{static_cast<int>(address_of(pool)) - 1};
  return fakes::allocate(out, size, &owner);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream /*stream*/) {
  if (const CUresult result = enter(true)) return result;
  return address == graph_address ? CUDA_SUCCESS : fakes::free_on_device(address);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy(to, from, size); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return copy(to, from, size);
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return copy(to, address_of(from), size);
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return copy(address_of(to), from, size);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream /*stream*/) {
  return copy(to, from, size);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream /*stream*/) {
  return copy(to, from, size);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream /*stream*/) {
  return copy(to, address_of(from), size);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream /*stream*/) {
  return copy(address_of(to), from, size);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* plan) {
  if (const CUresult result = enter(plan != nullptr)) return result;
  const CUdeviceptr to =
      plan->dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(plan->dstHost) : plan->dstDevice;
  const CUdeviceptr from =
      plan->srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(plan->srcHost) : plan->srcDevice;
  for (size_t row = 0; row < plan->Height; ++row) {
    std::memmove(pointer_to(to + row * plan->dstPitch), pointer_to(from + row * plan->srcPitch),
                 plan->WidthInBytes);
  }
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return fill(to, value, count);
}
CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return fill(to, value, count);
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream /*stream*/) {
  return fill(to, value, count);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream /*stream*/) {
  return fill(to, value, count);
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned,
                        unsigned, unsigned, unsigned, CUstream, void**, void** extra) {
  // The last arguments are passed on the stack, where a careless wrapper would lose them.
  return extra == nullptr ? launch(function, blocks) : CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned blocks, unsigned, unsigned,
                                   unsigned, unsigned, unsigned, unsigned, CUstream, void**) {
  return launch(function, blocks);
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void**, void**) {
  return launch(function, config != nullptr ? config->gridDimX : 0);
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream /*stream*/) { return enter(graph != nullptr); }
CUresult cuStreamSynchronize(CUstream /*stream*/) { return enter(true); }

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  *context = fakes::context_of(stream);
  return *context != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) {
  return cuCtxGetDevice_v2(device, fakes::context_of(stream));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  if (fakes::is_default(stream)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  stream->is_capturing = true;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

namespace {
const bool are_published = fakes::publish(
    {
        ENTRY(cuMemAllocAsync, 11020),     ENTRY(cuMemAllocFromPoolAsync, 11020),
        ENTRY(cuMemFreeAsync, 11020),      ENTRY(cuMemcpy, 4000),
        ENTRY(cuMemcpyDtoD, 3020),         ENTRY(cuMemcpyHtoD, 3020),
        ENTRY(cuMemcpyDtoH, 3020),         ENTRY(cuMemcpyAsync, 4000),
        ENTRY(cuMemcpyDtoDAsync, 3020),    ENTRY(cuMemcpyHtoDAsync, 3020),
        ENTRY(cuMemcpyDtoHAsync, 3020),    ENTRY(cuMemcpy2D, 3020),
        ENTRY(cuMemsetD8, 3020),           ENTRY(cuMemsetD16, 3020),
        ENTRY(cuMemsetD8Async, 3020),      ENTRY(cuMemsetD32Async, 3020),
        ENTRY(cuLaunchKernel, 4000),       ENTRY(cuLaunchCooperativeKernel, 9000),
        ENTRY(cuLaunchKernelEx, 11060),    ENTRY(cuGraphLaunch, 10000),
        ENTRY(cuStreamSynchronize, 2000),  ENTRY(cuStreamGetCtx, 9020),
        ENTRY(cuStreamGetDevice, 12080),   ENTRY(cuStreamBeginCapture, 10010),
        ENTRY(cuStreamIsCapturing, 10000),
    },
    per_thread);
}
