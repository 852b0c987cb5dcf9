#pragma once

// The `host` pool: the malloc family, `new`, and anonymous mappings.

#include <cstddef>

#include "record/backend.h"
#include "record/call_site.h"
#include "record/recorder.h"

namespace accelscope::host {

extern const record::Backend backend;

/// Lets another back end record the next aligned allocation of `bytes` on this thread, or the
/// mappings made before it, as its own. 0 withdraws the claim.
///
/// This serves a call that may throw, which `record::forward` cannot: the recorder links no
/// unwinder, so no destructor of its own runs when an exception passes through.
void claim_next_allocation(std::size_t bytes);

/// Has `handler` called when a claimed allocation fails, since its claimant never sees it return.
using ClaimFailure = void(std::size_t bytes, const record::CallSite& site);
void hear_of_failed_claims(ClaimFailure* handler);

/// Makes `munmap` be recorded even with `--host off`, because another pool has mappings.
void watch_unmapping();

}  // namespace accelscope::host
