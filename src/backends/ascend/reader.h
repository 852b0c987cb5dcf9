#pragma once

#include "backends/device/watched_work.h"

namespace accelscope::ascend {

/// Reads watched memory from the device.
extern const record::DeviceReader reader;

}  // namespace accelscope::ascend
