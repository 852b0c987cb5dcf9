#pragma once

// Where the analysis of requests meets the commands.

#include <string>
#include <vector>

#include "base/file.h"
#include "report/report.h"
#include "serving/observations.h"

namespace accelscope::cli {

/// Gives `trace` its requests, and its processes their findings.
void add_serving(std::vector<serving::Observations> processes, report::TraceSummary& trace);

/// Writes `points.txt`, for scripts that search the trace's directory for a name.
void list_points(const report::TraceSummary& trace, const Path& directory);

/// Adds the findings and notes of a comparison by stage to `after`.
void compare_serving(const report::TraceSummary& before, report::TraceSummary& after);

/// Those of `wanted` that no trace has. The name of a server stands for its points.
std::vector<std::string> missing_points(const report::Report& report,
                                        const std::vector<std::string>& wanted);

/// Fails if `report.requests.id` names no request.
Result<> check_request(const report::Report& report);

}  // namespace accelscope::cli
