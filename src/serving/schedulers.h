#pragma once

#include <cstdint>
#include <vector>

#include "serving/summary.h"

namespace accelscope::serving {

/// The processes that run the batches of `scheduler`, lowest rank first. It may be one of them.
std::vector<const Observations*> ranks_of(const Summary& summary, const Observations& scheduler);

/// All but its count of requests. `time` is what the series covers.
Scheduler summarize_scheduler(const Summary& summary, std::uint32_t process, Interval time);

/// The share of the KV cache that is neither free nor evictable. It needs `seen.kv_total`.
double kv_use(const Observations& seen, const Level& level);

/// Whether the request has ended and still holds KV tokens that it will never give back.
bool has_leaked(const Observations& seen, const Stay& stay);

}  // namespace accelscope::serving
