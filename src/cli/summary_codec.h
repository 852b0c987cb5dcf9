#pragma once

// Options and summaries on their way between nodes. The bytes follow the structs field by field, so
// a new field needs no change here, and only a build with the same release and structs reads them.

#include <string>
#include <string_view>

#include "base/result.h"
#include "memory/options.h"
#include "report/report.h"

namespace accelscope::cli {

std::string encode(const memory::Options& options);
Result<memory::Options> decode_options(std::string_view bytes);

std::string encode(const report::TraceSummary& summary);
Result<report::TraceSummary> decode_summary(std::string_view bytes);

}  // namespace accelscope::cli
