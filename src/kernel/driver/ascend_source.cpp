#include "kernel/driver/ascend_source.h"

namespace accelscope::kernel {

std::string adapt_ascend_source(std::string text) { return text; }

}  // namespace accelscope::kernel
