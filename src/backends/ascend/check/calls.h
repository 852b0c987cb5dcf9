#pragma once

#include "backends/device/check/interceptor.h"

namespace accelscope::ascend {

extern const device::VendorChecks vendor_checks;

}  // namespace accelscope::ascend
