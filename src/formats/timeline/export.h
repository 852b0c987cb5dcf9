#pragma once

#include "formats/exporter.h"

namespace accelscope::formats::timeline {

Result<std::unique_ptr<Exporter>> export_perfetto(const ExportOptions& options);
Result<std::unique_ptr<Exporter>> export_chrome(const ExportOptions& options);

}  // namespace accelscope::formats::timeline
