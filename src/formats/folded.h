#pragma once

#include "formats/exporter.h"

namespace accelscope::formats {

/// A line for each stack: its process, its pool and its frames, then the bytes it had live.
Result<std::unique_ptr<Exporter>> export_folded(const ExportOptions& options);

}  // namespace accelscope::formats
