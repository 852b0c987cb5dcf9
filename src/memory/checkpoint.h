#pragma once

// What the analyses have made of a process's oldest events, so that the events can be dropped.
// docs/trace-format.md is the specification.

#include <string>
#include <string_view>

#include "memory/check_log.h"
#include "memory/ledger.h"

namespace accelscope::memory {

/// The `state` of a `trace::Checkpoint`. The ledger must have had the default selection of steps.
Result<std::string> save_checkpoint(Ledger& ledger, CheckLog& checks);

/// Into a ledger that has had no event yet. After a failure it has some of the state, and is safe
/// to use, but its blocks prove nothing.
[[nodiscard]] bool restore_checkpoint(const trace::Checkpoint& checkpoint, Ledger& ledger,
                                      CheckLog& checks);

}  // namespace accelscope::memory
