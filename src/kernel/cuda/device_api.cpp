#include "kernel/cuda/context.h"
#include "kernel/cuda/properties.h"
#include "kernel/executor/device.h"

using namespace accelscope::kernel;
using namespace accelscope::kernel::cuda;

namespace {

template <class Use>
cudaError_t use_settings(Use use) {
  return on_device([&] { return process_context().with_settings(use); });
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) { return returned(answer(count, 1)); }

cudaError_t cudaGetDevice(int* device) { return returned(answer(device, 0)); }

cudaError_t cudaSetDevice(int device) {
  return returned(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return returned(wanted == nullptr ? cudaErrorInvalidValue : answer(device, 0));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return returned(device == 0 ? answer(properties, device_properties()) : cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (device != 0) return returned(cudaErrorInvalidDevice);
  switch (attribute) {
#define ROW(name, code, member) \
  case name:                    \
    return returned(answer(value, static_cast<int>(device_properties().member)));
    ACCELSCOPE_CUDA_ATTRIBUTES(ROW)
#undef ROW
  }
  return returned(cudaErrorInvalidValue);
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return returned(device == 0 && peer == 0 ? answer(can_access, 0) : cudaErrorInvalidDevice);
}

// The only device is no peer of its own.
cudaError_t cudaDeviceEnablePeerAccess(int /*peer*/, unsigned /*flags*/) {
  return returned(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return returned(peer == 0 ? cudaErrorPeerAccessNotEnabled : cudaErrorInvalidDevice);
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return use_settings([&](Settings& settings) {
    if (flags >= 2 * cudaDeviceLmemResizeToMax) return cudaErrorInvalidValue;
    settings.flags = flags | cudaDeviceMapHost;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return use_settings([&](Settings& settings) { return answer(flags, settings.flags); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return use_settings([&](Settings& settings) {
    if (limit >= settings.limits.size()) return cudaErrorUnsupportedLimit;
    settings.limits[limit] = value;
    if (limit == cudaLimitMallocHeapSize) process_device().limit_heap(value);
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return use_settings([&](Settings& settings) {
    if (limit >= settings.limits.size()) return cudaErrorUnsupportedLimit;
    return answer(value, settings.limits[limit]);
  });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return use_settings([&](Settings& settings) {
    settings.cache = preference;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  return use_settings([&](Settings& settings) { return answer(preference, settings.cache); });
}

cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig banks) {
  return on_device([&] { return valid_if(banks <= cudaSharedMemBankSizeEightByte); });
}

cudaError_t cudaDeviceSynchronize() { return returned(process_context().sticky_error()); }

cudaError_t cudaDeviceReset() {
  process_device().free_all(device_pool);
  process_device().free_all(pinned_pool);
  process_device().restart();
  process_device().limit_heap(Settings().limits[cudaLimitMallocHeapSize]);
  process_context().reset();
  last_error() = cudaSuccess;
  return cudaSuccess;
}

cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

cudaError_t cudaDriverGetVersion(int* version) { return returned(answer(version, CUDART_VERSION)); }

cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

// As with the real runtime, they have no effect unless NVIDIA's profiler is attached.
cudaError_t cudaProfilerStart() { return cudaDeviceSynchronize(); }

cudaError_t cudaProfilerStop() { return cudaDeviceSynchronize(); }
