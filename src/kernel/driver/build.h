#pragma once

#include "kernel/driver/options.h"
#include "kernel/driver/toolchain.h"

namespace accelscope::kernel {

/// Compiles and links. False if the sources are at fault, which has then been said.
Result<bool> build(const Options& options, const Toolchain& toolchain);

}  // namespace accelscope::kernel
