#pragma once

// Python stacks, read from the interpreter's own structures without the GIL.

#include "record/backend.h"

namespace accelscope::python {

extern const record::Backend backend;

}  // namespace accelscope::python
