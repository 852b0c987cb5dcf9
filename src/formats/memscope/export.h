#pragma once

#include "formats/exporter.h"

namespace accelscope::formats::memscope {

Result<std::unique_ptr<Exporter>> export_csv(const ExportOptions& options);
Result<std::unique_ptr<Exporter>> export_database(const ExportOptions& options);

}  // namespace accelscope::formats::memscope
