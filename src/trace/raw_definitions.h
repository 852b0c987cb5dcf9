#pragma once

#include "trace/process.h"
#include "trace/raw_chunks.h"

namespace accelscope::trace {

/// Adds the records of a definition stream to `info` and `catalog`, up to the first bad one.
void read_definitions(RawStream& stream, const TimeScale& time, ProcessInfo& info,
                      Catalog& catalog);

}  // namespace accelscope::trace
