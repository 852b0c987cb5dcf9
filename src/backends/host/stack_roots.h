#pragma once

// The search for leaks takes any word on a stack for a pointer. These keep dead frames from hiding
// leaks, and frames that ended by force from showing false ones.

#include "record/recording.h"

namespace accelscope::host {

/// If `main` has returned, narrows `context` to the frames outside it: libc's frames below that
/// have slots they never write, which still hold what the program left there. If the stack does not
/// lead to the program's start it may be a fiber's, lying above suspended frames; then it clears
/// `sp`, so that nothing counts as dead.
void find_live_frames(record::ExitContext& context, record::Recording& recording);

/// Clears what an ending thread leaves on its stack, which glibc keeps for reuse.
void scrub_dead_stack();

}  // namespace accelscope::host
