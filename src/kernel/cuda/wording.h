#pragma once

#include "kernel/executor/dialect.h"

namespace accelscope::kernel::cuda {

/// How findings speak of CUDA's threads, and what they advise.
const Dialect& dialect();

}  // namespace accelscope::kernel::cuda
