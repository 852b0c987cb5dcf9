#pragma once

#include <optional>
#include <vector>

#include "base/finding.h"
#include "memory/ledger.h"
#include "symbols/origins.h"

namespace accelscope::memory {

struct Leaks {
  std::vector<Finding> findings;
  Usage left_by_libraries;
};

/// Nothing if the pool can have no leaks, or the trace cannot show them.
std::optional<Leaks> find_leaks(const Pool& pool, const Ledger& ledger,
                                const trace::ProcessInfo& process, const symbols::Origins& origins);

/// Whether the user's code called the device's API itself.
bool is_allocated_directly(StackId stack, const symbols::Origins& origins);

}  // namespace accelscope::memory
