#pragma once

#include <cstdint>
#include <span>

#include "kernel/abi.h"

namespace accelscope::kernel {

/// Leaves each lane that has `met` the others at a warp's collective its result.
void complete(Wait wait, std::uint32_t met, std::span<Exchange> lanes);

}  // namespace accelscope::kernel
