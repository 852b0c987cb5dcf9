#pragma once

#include "report/report.h"

namespace accelscope::cli {

/// Sets what takes all of a trace's processes to know: how the command itself ended, and which
/// programs were started but never traced. Drops forks that did nothing but call exec.
void take_census(report::TraceSummary& trace);

}  // namespace accelscope::cli
