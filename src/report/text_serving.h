#pragma once

#include <cstddef>
#include <string>

#include "report/page.h"
#include "report/report.h"
#include "report/text.h"

namespace accelscope::report {

/// Each server's latencies, phases and schedulers, and `rows` of its stages. A server's own stages
/// are listed only if `rows` is SIZE_MAX.
void write_serving(Page& page, const Report& report, std::size_t rows);

/// The latencies of a `diff`, and up to `rows` of the stages.
void write_stage_changes(Page& page, const Report& report, std::size_t rows);

/// The requests that `report.requests.id` names.
std::string to_request_text(const Report& report, const TextOptions& options);

/// "from 12.30 s to 14.05 s".
std::string window_words(const Window& window);

}  // namespace accelscope::report
