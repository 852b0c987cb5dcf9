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

/// Whether the operator that is about to be dispatched from `site` can be followed without
/// `callbacks`, PyTorch's list for it, which then has only ours.
bool goes_unannounced(const record::CallSite& site, std::span<const std::uintptr_t> callbacks);

}  // namespace accelscope::pytorch
