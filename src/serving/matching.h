#pragma once

#include "serving/summary.h"

namespace accelscope::serving {

/// Fills `requests` and `visits` from `processes`: the parts that have one id, and follow each
/// other in time, are one request. An id may be used again.
void match_requests(Summary& summary);

}  // namespace accelscope::serving
