#pragma once

#include <span>

#include "memory/comparison.h"

namespace accelscope::memory {

/// Aligns two pools' operations. Two are alike if their operator is, and their `sites` are a pair.
SequenceChange compare_sequences(const PoolProfile& before, const PoolProfile& after,
                                 std::span<const Counterparts> sites);

}  // namespace accelscope::memory
