#pragma once

#include <string>

#include "report/report.h"

namespace accelscope::report {

/// The report as one page that needs no other file, and stays under 10 MB by saying what it leaves
/// out. Processes have timelines if they were analysed with `Options::keeps_history`.
std::string to_html(const Report& report);

}  // namespace accelscope::report
