#pragma once

#include "record/watch.h"

namespace accelscope::host {

/// Before `free`, even of a block that is too small to be recorded.
void end_watches_in(const void* block, const record::CallSite& site);

}  // namespace accelscope::host
