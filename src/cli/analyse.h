#pragma once

#include "formats/exporter.h"
#include "memory/options.h"
#include "report/report.h"
#include "trace/directory.h"

namespace accelscope::cli {

/// Reads a trace. Unless someone else has claimed the directory, the same pass also compresses and
/// symbolises the files of the processes that have ended. Fails only if nothing could be read.
Result<report::TraceSummary> analyse(trace::Directory& directory, memory::Options options,
                                     formats::Exporter* exporter = nullptr);

}  // namespace accelscope::cli
