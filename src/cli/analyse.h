#pragma once

#include "formats/exporter.h"
#include "memory/options.h"
#include "report/report.h"
#include "trace/directory.h"

namespace accelscope::cli {

class Workers;

/// Reads a trace. Unless someone else has claimed the directory, the same pass also compresses and
/// symbolises the files of the processes that have ended. Fails only if nothing could be read.
///
/// An exporter hears of one process after the other, in the order they started. Without one they
/// are read on all cores, or by `workers`, whose owner then shows the progress.
Result<report::TraceSummary> analyse(trace::Directory& directory, memory::Options options,
                                     formats::Exporter* exporter = nullptr,
                                     Workers* workers = nullptr);

}  // namespace accelscope::cli
