#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace accelscope::kernel::cuda {

/// The limits of compute capability 8.0, with the host's memory. It has few multiprocessors, since
/// programs size their grids by them.
const cudaDeviceProp& device_properties();

/// How many such blocks a multiprocessor holds at once. Registers set no limit.
int resident_blocks(std::uint32_t threads, std::uint64_t shared_bytes);

}  // namespace accelscope::kernel::cuda
