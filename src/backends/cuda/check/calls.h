#pragma once

#include "backends/device/check/interceptor.h"

namespace accelscope::cuda {

extern const device::VendorChecks vendor_checks;

}  // namespace accelscope::cuda
