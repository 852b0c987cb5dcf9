#pragma once

#include "memory/ledger.h"
#include "memory/summary.h"
#include "symbols/origins.h"

namespace accelscope::memory {

/// What the ledger has learned, by line of the user's code. What it could not know is added to the
/// notes in the summary's `info`.
ProcessSummary summarize(const Ledger& ledger, const trace::ProcessInfo& process,
                         const symbols::Origins& origins,
                         std::optional<std::uint64_t> host_capacity = {});

}  // namespace accelscope::memory
