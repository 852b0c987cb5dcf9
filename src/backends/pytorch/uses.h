#pragma once

namespace accelscope::pytorch {

/// Records each outermost operator and the tensors that it uses, or notes why it cannot.
void follow_uses();

}  // namespace accelscope::pytorch
