#pragma once

#include <span>

#include "memory/searches.h"
#include "memory/summary.h"
#include "symbols/origins.h"

namespace accelscope::memory {

/// What the portion's tag says, or else what its stack and the time of its free suggest.
Role role_of(const Portion& portion, const Pool& pool, const symbols::Origins& origins);

/// `slack` is what the pool had reserved beyond the portions.
MakeUp make_up(std::span<const Portion> portions, std::uint64_t slack, const Pool& pool,
               const ModuleNames& module_names, const symbols::Origins& origins);

}  // namespace accelscope::memory
