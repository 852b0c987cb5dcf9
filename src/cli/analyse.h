#pragma once

#include <string>
#include <vector>

#include "formats/exporter.h"
#include "report/report.h"
#include "trace/directory.h"

namespace accelscope::cli {

/// Reads a trace. Unless someone else has claimed the directory, the same pass also compresses and
/// symbolises the files of the processes that have ended. Fails only if nothing could be read.
Result<report::TraceSummary> analyse(trace::Directory& directory,
                                     std::vector<std::string> own_paths,
                                     formats::Exporter* exporter = nullptr);

}  // namespace accelscope::cli
