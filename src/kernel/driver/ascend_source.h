#pragma once

#include <string>

namespace accelscope::kernel {

/// Turns preprocessed Ascend C into what Clang's CUDA mode accepts. Lines keep their numbers.
std::string adapt_ascend_source(std::string text);

}  // namespace accelscope::kernel
