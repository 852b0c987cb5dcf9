#pragma once

#include "memory/summary.h"
#include "report/page.h"

namespace accelscope::report {

/// How full each device got, and what it was asked to do. `most` bounds the devices, and the
/// kernels of each.
void write_devices(Page& page, const memory::ProcessSummary& process, std::size_t most);

}  // namespace accelscope::report
