#pragma once

#include <vector>

#include "base/finding.h"
#include "memory/ledger.h"
#include "symbols/origins.h"

namespace accelscope::memory {

struct PoolFindings {
  std::vector<Finding> findings;
  std::optional<Usage> left_by_libraries;  ///< Nothing if leaks could not be looked for.
};

/// A pool's faults and leaks, one finding for each set of lines in the user's code.
PoolFindings find_in(const Pool& pool, const Ledger& ledger, const trace::ProcessInfo& process,
                     const symbols::Origins& origins);

}  // namespace accelscope::memory
