#pragma once

// The `torch.cpu` pool and operator names, without PyTorch's headers.

#include "record/backend.h"

namespace accelscope::pytorch {

extern const record::Backend backend;

}  // namespace accelscope::pytorch
