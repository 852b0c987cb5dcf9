#pragma once

#include "record/recording.h"

namespace accelscope::pytorch {

/// Asks PyTorch to announce each operator, backward node and optimizer step. False if this build
/// offers no way to.
bool follow_operators();

/// The stack, with what PyTorch is doing on this thread. That includes the innermost operator that
/// does more than allocate, such as `aten::addmm` and not the `aten::empty` inside it.
StackId tensor_stack(record::Recording& recording, const record::CallSite& site);

trace::Phase current_phase();

/// Whether the operator that is about to be dispatched from `site` need not be announced: it is
/// inside another, allocates nothing in its own name, and `callbacks`, PyTorch's list for it, has
/// only ours.
bool is_needless(std::uintptr_t site, std::span<const std::uintptr_t> callbacks);

}  // namespace accelscope::pytorch
