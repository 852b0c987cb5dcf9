#pragma once

#include "kernel/pass/unit.h"

namespace accelscope::kernel::pass {

/// The headers call it wherever the scalar unit goes past its cache.
inline constexpr llvm::StringLiteral refresh_marker = "__accelscope_ascend_refreshes";

/// Has an Ascend core's executor told of polls, and in a kernel with any, of the stores that may
/// end them. A poll is a load that decides whether to leave a loop in which the cache is refreshed.
/// It runs after `add_turns`, so that no turn comes between an access and its call.
void mark_polls(Unit& unit, llvm::Function& thread);

}  // namespace accelscope::kernel::pass
