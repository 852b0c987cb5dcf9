#pragma once

#include <span>

#include "memory/account.h"
#include "memory/scene.h"

namespace accelscope::memory {

/// Gives `account`, which has all the lines of `scene`, its verdict, reason and advice. `findings`
/// are those of the process, with its growth.
void judge(Account& account, const Scene& scene, std::span<const Finding> findings);

}  // namespace accelscope::memory
