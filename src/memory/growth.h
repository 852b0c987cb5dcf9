#pragma once

#include <optional>
#include <vector>

#include "base/finding.h"
#include "memory/pool.h"
#include "symbols/origins.h"

namespace accelscope::memory {

/// What piles up in a pool, as one finding for each holder, or each line without one. `room` is how
/// many more bytes would fit.
std::vector<Finding> find_growth(const Pool& pool, bool with_windows,
                                 std::optional<std::uint64_t> room,
                                 const symbols::Origins& origins);

}  // namespace accelscope::memory
