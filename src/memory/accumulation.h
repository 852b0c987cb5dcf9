#pragma once

#include <optional>

#include "memory/ledger.h"
#include "memory/summary.h"

namespace accelscope::memory {

/// Adds the growth of all pools to `summary`, largest first and each byte once, and the blocks that
/// missed a deadline; and notes what could not be judged. `host_capacity` is the memory that the
/// process may use.
void add_accumulation(const Ledger& ledger, std::optional<std::uint64_t> host_capacity,
                      const symbols::Origins& origins, ProcessSummary& summary);

}  // namespace accelscope::memory
