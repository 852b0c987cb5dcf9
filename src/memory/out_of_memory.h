#pragma once

#include <optional>
#include <span>

#include "memory/ledger.h"
#include "memory/summary.h"

namespace accelscope::memory {

/// Adds the `out-of-memory` and `fragmentation` findings to `summary`, which has its growth
/// already, and the account of a killed process. `host_capacity` is the memory that the process may
/// use.
void add_out_of_memory(const Ledger& ledger, std::optional<std::uint64_t> host_capacity,
                       const symbols::Origins& origins, ProcessSummary& summary);

/// Growth has no steps left in a pool that has run out.
void drop_forecasts(const Finding& failure, std::span<Finding> findings);

}  // namespace accelscope::memory
