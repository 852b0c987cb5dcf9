#pragma once

// What a report says about checking, besides the findings.

#include <nlohmann/json_fwd.hpp>

#include "report/json_diff.h"
#include "report/page.h"
#include "report/places.h"
#include "report/report.h"

namespace accelscope::report {

/// How many launches were checked, and how deeply. Empty if no trace is of `check`.
std::string checks_line(const Report& report);

/// What each launch was allowed to touch, if that was asked for.
void write_launches(Page& page, const Places& places, const Report& report);

/// The value of the key `checks`, as docs/check.md describes it.
nlohmann::ordered_json checks_json(const Report& report, FrameWriter frame_json);

}  // namespace accelscope::report
