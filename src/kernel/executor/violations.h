#pragma once

#include <optional>

#include "check/access/checker.h"
#include "kernel/executor/launch.h"

namespace accelscope::kernel {

/// The finding that a violation makes, if any. `allocation` is null for a wild pointer.
std::optional<check::Fault> describe(const check::access::Violation& violation,
                                     const check::access::Checker::Target& target,
                                     const Allocation* allocation, const Launch& launch,
                                     bool has_fenced);

}  // namespace accelscope::kernel
