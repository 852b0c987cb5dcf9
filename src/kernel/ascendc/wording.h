#pragma once

// How findings speak of cores and pipes, and what they advise.

#include <string>

#include "check/access/violation.h"
#include "kernel/executor/dialect.h"

namespace accelscope::kernel::ascendc {

std::string name_of_party(const Shape& shape, check::access::BlockId core,
                          check::access::ThreadId pipe);
std::string help_for(const check::access::Violation& violation, bool is_on_chip);

}  // namespace accelscope::kernel::ascendc
