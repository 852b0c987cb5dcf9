#pragma once

// What `<<<...>>>` leads to in each dialect.

#include "kernel/abi.h"
#include "kernel/executor/dialect.h"

namespace accelscope::kernel {

namespace cuda {
/// Returns a `cudaError_t`. `kernel` is null if the host's address names none.
int launch(const Kernel* kernel, const Shape& shape, void** arguments, void* stream);
}  // namespace cuda

namespace ascendc {
int launch(const Kernel* kernel, const Shape& shape, void** arguments, void* stream);
}  // namespace ascendc

}  // namespace accelscope::kernel
