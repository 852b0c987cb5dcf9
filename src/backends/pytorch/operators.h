#pragma once

#include <string_view>

namespace accelscope::pytorch {

/// Asks PyTorch to announce each operator. False if this build offers no way to.
bool follow_operators();

/// The innermost operator running on this thread that does more than allocate, such as
/// `aten::addmm` and not the `aten::empty` inside it. Empty outside operators.
std::string_view current_operator();

}  // namespace accelscope::pytorch
