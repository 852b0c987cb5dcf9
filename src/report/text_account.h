#pragma once

#include "memory/summary.h"
#include "report/page.h"
#include "report/places.h"

namespace accelscope::report {

/// The verdict on memory that ran out, and what filled it. Nothing for other findings.
void write_account(Page& page, const Places& places, const Finding& finding, bool everything);

/// What a killed process held at its last event, unless a finding says so.
void write_last_moment(Page& page, const Places& places, const memory::ProcessSummary& process,
                       bool everything);

}  // namespace accelscope::report
