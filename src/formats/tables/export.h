#pragma once

#include "formats/exporter.h"

namespace accelscope::formats::tables {

Result<std::unique_ptr<Exporter>> export_sqlite(const ExportOptions& options);
Result<std::unique_ptr<Exporter>> export_parquet(const ExportOptions& options);

}  // namespace accelscope::formats::tables
