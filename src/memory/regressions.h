#pragma once

#include <string_view>
#include <vector>

#include "memory/comparison.h"

namespace accelscope::memory {

/// A `regression` or an `improvement` for each site that leaves more or less live.
std::vector<Finding> find_regressions(const PoolChange& pool);

/// What the blocks of a site that is no line are. Empty for a line.
std::string_view words_for(SiteKind kind);

}  // namespace accelscope::memory
