#pragma once

#include <string>

#include "report/text.h"

namespace accelscope::report {

/// Like `to_text`, for a report that has a comparison.
std::string to_diff_text(const Report& report, const TextOptions& options);

}  // namespace accelscope::report
