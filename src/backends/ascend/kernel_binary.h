#pragma once

#include <cstdint>
#include <string_view>

namespace accelscope::ascend {

/// Remembers the names of the kernels in `image`, an ELF file, which may be damaged.
void register_binary(std::uint64_t handle, std::string_view image);

/// Null if the binary has no such kernel.
const char* kernel_name(std::uint64_t handle, std::uint64_t tiling_key);

}  // namespace accelscope::ascend
