#pragma once

#include "formats/exporter.h"

namespace accelscope::formats::otlp {

/// A trace for each request, and one for the rest of each process.
Result<std::unique_ptr<Exporter>> export_traces(const ExportOptions& options);

}  // namespace accelscope::formats::otlp
