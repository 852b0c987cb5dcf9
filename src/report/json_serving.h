#pragma once

#include <string>

#include "report/report.h"

namespace accelscope::report {

/// Appends the value of the key `serving`, as docs/serving.md describes it. It is written as text,
/// since a tree of a million requests would take gigabytes.
void append_serving_json(std::string& out, const Report& report);

/// The value of `diff.stages`.
std::string stage_changes_json(const Report& report);

}  // namespace accelscope::report
