#include "kernel/dialects.h"

namespace accelscope::kernel::ascendc {

int launch(const Kernel*, const Shape&, void**, void*) { return 1; }

}  // namespace accelscope::kernel::ascendc
