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

}  // namespace accelscope::pytorch
