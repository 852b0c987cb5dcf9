#include "kernel/cuda/properties.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <string_view>

#include "kernel/abi.h"

namespace accelscope::kernel::cuda {
namespace {

constexpr std::size_t kib = 1024;

cudaDeviceProp make_properties() {
  cudaDeviceProp device{};
  std::ranges::copy(std::string_view("accelscope CPU"), device.name);
  device.major = 8;
  device.multiProcessorCount = 4;
  device.warpSize = 32;
  device.clockRate = device.memoryClockRate = 1'000'000;  // In kHz: `clock` counts nanoseconds.
  device.singleToDoublePrecisionPerfRatio = 2;

  device.maxThreadsPerBlock = max_block_threads;
  device.maxThreadsDim[0] = device.maxThreadsDim[1] = max_block_threads;
  device.maxThreadsDim[2] = 64;
  device.maxGridSize[0] = INT_MAX;
  device.maxGridSize[1] = device.maxGridSize[2] = 65535;
  device.maxThreadsPerMultiProcessor = 2048;
  device.maxBlocksPerMultiProcessor = 32;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;

  device.totalGlobalMem = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  device.totalConstMem = 64 * kib;
  device.sharedMemPerBlock = 48 * kib;
  device.sharedMemPerBlockOptin = 163 * kib;
  device.sharedMemPerMultiprocessor = 164 * kib;
  device.reservedSharedMemPerBlock = kib;
  device.memPitch = INT_MAX;
  device.textureAlignment = device.surfaceAlignment = 512;
  device.texturePitchAlignment = 32;
  device.memoryBusWidth = 64;
  device.l2CacheSize = 1024 * kib;
  device.globalL1CacheSupported = device.localL1CacheSupported = 1;

  device.canMapHostMemory = device.unifiedAddressing = 1;
  device.managedMemory = device.concurrentManagedAccess = 1;
  device.hostRegisterSupported = device.canUseHostPointerForRegisteredMem = 1;
  device.memoryPoolsSupported = device.streamPrioritiesSupported = device.cooperativeLaunch = 1;
  // Programs refuse to use streams without these, though they promise no overlap.
  device.deviceOverlap = device.asyncEngineCount = device.concurrentKernels = 1;
  return device;
}

}  // namespace

const cudaDeviceProp& device_properties() {
  static const cudaDeviceProp properties = make_properties();
  return properties;
}

int resident_blocks(std::uint32_t threads, std::uint64_t shared_bytes) {
  const cudaDeviceProp& device = device_properties();
  const int warps = (static_cast<int>(threads) + device.warpSize - 1) / device.warpSize;
  const auto by_memory = static_cast<int>(device.sharedMemPerMultiprocessor /
                                          (shared_bytes + device.reservedSharedMemPerBlock));
  return std::min({device.maxBlocksPerMultiProcessor, by_memory,
                   device.maxThreadsPerMultiProcessor / device.warpSize / warps});
}

}  // namespace accelscope::kernel::cuda
