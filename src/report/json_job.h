#pragma once

#include <nlohmann/json_fwd.hpp>

#include "report/json_diff.h"

namespace accelscope::report {

/// Null unless the report has ranks or several hosts.
nlohmann::ordered_json job_json(const Report& report, FrameWriter frame_json);

}  // namespace accelscope::report
