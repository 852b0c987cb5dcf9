#pragma once

#include "backends/host/allocator.h"
#include "record/backend.h"

namespace accelscope::host {

/// Writes every word of the process's memory that looks like a pointer to the trace. The recorder
/// keeps no list of blocks, so it is the ledger that works out which of them nothing points to.
void scan_heap(record::ExitContext context, const Allocator& allocator);

}  // namespace accelscope::host
