#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/finding.h"
#include "report/report.h"

namespace accelscope::report {

using FrameWriter = nlohmann::ordered_json (*)(const Frame&);

/// The value of the key `diff`, as docs/diff.md describes it. Null unless the report compares.
nlohmann::ordered_json diff_json(const Report& report, FrameWriter frame_json);

}  // namespace accelscope::report
