#pragma once

#include <span>
#include <vector>

#include "memory/pool_ledger.h"
#include "memory/summary.h"
#include "symbols/origins.h"

namespace accelscope::memory {

/// Adds up sites by the user's line, and within each by library frame and operator.
std::vector<Line> group_by_line(std::span<const SiteUsage> sites, const symbols::Origins& origins);

}  // namespace accelscope::memory
