#pragma once

#include <string>

#include "report/report.h"

namespace accelscope::report {

/// The report as docs/report.md describes it. Keys may be added, but never renamed or removed.
std::string to_json(const Report& report);

}  // namespace accelscope::report
