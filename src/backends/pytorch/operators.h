#pragma once

#include "base/ids.h"

namespace accelscope::pytorch {

/// Asks PyTorch to announce each operator. False if this build offers no way to.
bool follow_operators();

/// The innermost operator running on this thread that does more than allocate, such as
/// `aten::addmm` and not the `aten::empty` inside it. None outside operators.
/// Needs a `Recording`.
FrameId operator_frame();

}  // namespace accelscope::pytorch
