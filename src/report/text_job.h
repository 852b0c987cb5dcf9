#pragma once

#include <string>

#include "report/job.h"
#include "report/page.h"
#include "report/places.h"

namespace accelscope::report {

/// The job's size, the spread of its peaks, and the ranks that differ: at most `most` of each.
void write_job(Page& page, const Places& places, const Job& job, std::size_t most);

/// " on ranks 0-63 (rank 5 is shown)". `shown` is the rank whose finding it is.
std::string rank_context(const Job& job, const Finding& finding, std::int32_t shown);

}  // namespace accelscope::report
