#include <algorithm>

#include "kernel/cuda/context.h"
#include "kernel/cuda/properties.h"
#include "kernel/executor/device.h"

using namespace accelscope::kernel;
using namespace accelscope::kernel::cuda;

namespace {

std::size_t free_device_bytes() {
  const std::size_t total = device_properties().totalGlobalMem;
  return total - std::min<std::size_t>(total, process_device().used_bytes());
}

cudaError_t allocate(void** address, std::size_t bytes, Space space) {
  if (address == nullptr) return cudaErrorInvalidValue;
  *address = nullptr;
  if (bytes == 0) return cudaSuccess;
  *address =
      process_device().allocate(bytes, space, space == Space::pinned ? pinned_pool : device_pool);
  return *address == nullptr ? cudaErrorMemoryAllocation : cudaSuccess;
}

cudaError_t allocate_rows(void** address, std::size_t* pitch, cudaExtent extent) {
  if (pitch == nullptr || extent.width > device_properties().memPitch) return cudaErrorInvalidValue;
  const std::size_t alignment = device_properties().textureAlignment;
  *pitch = (extent.width + alignment - 1) / alignment * alignment;
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(*pitch, extent.height, &bytes) ||
      __builtin_mul_overflow(bytes, extent.depth, &bytes)) {
    return cudaErrorMemoryAllocation;
  }
  return allocate(address, bytes, Space::global);
}

cudaError_t release(void* address, const char* pool) {
  return valid_if(address == nullptr || process_device().free(address, pool));
}

cudaMemoryType type_of(const void* address) {
  const auto allocation = process_device().find(address);
  if (!allocation) return cudaMemoryTypeUnregistered;
  if (allocation->space == Space::managed) return cudaMemoryTypeManaged;
  const bool is_host = allocation->space == Space::pinned || allocation->space == Space::registered;
  return is_host ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
}

/// There is one memory, so a hint about where pages should be only has to make sense.
cudaError_t check_hint(const void* address, std::size_t bytes, int device) {
  if (device != 0 && device != cudaCpuDeviceId) return cudaErrorInvalidDevice;
  const auto allocation = process_device().find(address);
  if (!allocation || allocation->space != Space::managed) return cudaErrorInvalidValue;
  const auto offset = static_cast<const char*>(address) - static_cast<char*>(allocation->base);
  return valid_if(bytes <= allocation->bytes - static_cast<std::size_t>(offset));
}

}  // namespace

cudaError_t cudaMalloc(void** address, size_t bytes) {
  return on_device([&] { return allocate(address, bytes, Space::global); });
}

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) {
  return on_stream(stream, [&] { return allocate(address, bytes, Space::global); });
}

cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned flags) {
  return on_device([&] {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost) return cudaErrorInvalidValue;
    return allocate(address, bytes, Space::managed);
  });
}

cudaError_t cudaMallocPitch(void** address, size_t* pitch, size_t width, size_t height) {
  return on_device([&] { return allocate_rows(address, pitch, {width, height, 1}); });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pitched, cudaExtent extent) {
  return on_device([&] {
    if (pitched == nullptr) return cudaErrorInvalidValue;
    pitched->xsize = extent.width;
    pitched->ysize = extent.height;
    return allocate_rows(&pitched->ptr, &pitched->pitch, extent);
  });
}

// Memory is freed even after a kernel has died, or the program's clean-up would count as leaks.
cudaError_t cudaFree(void* address) {
  const cudaError_t error = release(address, device_pool);
  return on_device([&] { return error; });
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  if (!process_context().stream(stream)) return returned(cudaErrorInvalidResourceHandle);
  return cudaFree(address);
}

cudaError_t cudaFreeHost(void* address) {
  const cudaError_t error = release(address, pinned_pool);
  return on_device([&] { return error; });
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  return cudaHostAlloc(address, bytes, cudaHostAllocDefault);
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned flags) {
  return on_device([&] {
    if (flags >= 2 * cudaHostAllocWriteCombined) return cudaErrorInvalidValue;
    return allocate(address, bytes, Space::pinned);
  });
}

cudaError_t cudaHostRegister(void* address, size_t bytes, unsigned flags) {
  return on_device([&] {
    if (address == nullptr || bytes == 0 || flags >= 2 * cudaHostRegisterMapped) {
      return cudaErrorInvalidValue;
    }
    return process_device().adopt(address, bytes) ? cudaSuccess
                                                  : cudaErrorHostMemoryAlreadyRegistered;
  });
}

cudaError_t cudaHostUnregister(void* address) {
  return on_device([&] {
    return process_device().disown(address) ? cudaSuccess : cudaErrorHostMemoryNotRegistered;
  });
}

cudaError_t cudaHostGetDevicePointer(void** mapped, void* on_host, unsigned flags) {
  return on_device([&] {
    if (flags != 0 || type_of(on_host) != cudaMemoryTypeHost) return cudaErrorInvalidValue;
    return answer(mapped, on_host);
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  const cudaMemoryType type = type_of(address);
  const bool is_known = type != cudaMemoryTypeUnregistered;
  void* const pointer = const_cast<void*>(address);
  return returned(
      answer(attributes, {.type = type,
                          .device = is_known ? 0 : cudaInvalidDeviceId,
                          .devicePointer = is_known ? pointer : nullptr,
                          .hostPointer = type == cudaMemoryTypeDevice ? nullptr : pointer}));
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return on_device([&] {
    if (free_bytes != nullptr) *free_bytes = free_device_bytes();
    if (total_bytes != nullptr) *total_bytes = device_properties().totalGlobalMem;
    return cudaSuccess;
  });
}

cudaError_t cudaMemPrefetchAsync(const void* address, size_t bytes, int device,
                                 cudaStream_t stream) {
  return on_stream(stream, [&] { return check_hint(address, bytes, device); });
}

cudaError_t cudaMemAdvise(const void* address, size_t bytes, cudaMemoryAdvise advice, int device) {
  const bool ignores_device =
      advice <= cudaMemAdviseUnsetReadMostly || advice == cudaMemAdviseUnsetPreferredLocation;
  return on_device([&] { return check_hint(address, bytes, ignores_device ? 0 : device); });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* address, size_t bytes,
                                     unsigned flags) {
  return on_stream(stream, [&] {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost &&
        flags != cudaMemAttachSingle) {
      return cudaErrorInvalidValue;
    }
    return check_hint(address, bytes, 0);
  });
}
