#pragma once

#include <vector>

#include "base/finding.h"
#include "memory/ledger.h"
#include "symbols/origins.h"

namespace accelscope::memory {

struct PoolFindings {
  std::vector<Finding> findings;
  Usage left_by_libraries;
};

/// A pool's faults and leaks, one finding for each set of lines in the user's code.
PoolFindings find_in(const Ledger::Pool& pool, const trace::ProcessInfo& process,
                     const symbols::Origins& origins);

}  // namespace accelscope::memory
