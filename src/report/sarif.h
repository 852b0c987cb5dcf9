#pragma once

#include <string>

#include "report/report.h"

namespace accelscope::report {

/// The findings as a SARIF 2.1.0 log. Files below the working directory get relative paths.
std::string to_sarif(const Report& report);

}  // namespace accelscope::report
