#pragma once

#include "backends/device/check/interceptor.h"

namespace accelscope::opencl {

extern const device::VendorChecks vendor_checks;

}  // namespace accelscope::opencl
