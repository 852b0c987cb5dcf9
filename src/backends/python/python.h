#pragma once

// Python stacks, read from the interpreter's own structures without the GIL.

#include "record/backend.h"

namespace accelscope::python {

extern const record::Backend backend;

/// The address of the `torch.optim.Optimizer` whose step this thread is beginning or ending, or 0.
std::uintptr_t stepping_optimizer();

}  // namespace accelscope::python
