#pragma once

#include "kernel/executor/worker.h"

namespace accelscope::kernel {

/// A kernel's `printf`. `arguments` are packed as in a struct. Strings are read as any other
/// memory is, and what is missing is printed as its conversion. Returns how many it used.
int print(Worker& worker, Site& site, const char* format, const void* arguments);

}  // namespace accelscope::kernel
