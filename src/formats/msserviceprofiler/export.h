#pragma once

#include "formats/exporter.h"

namespace accelscope::formats::msserviceprofiler {

/// request.csv, batch.csv, kvcache.csv and forward.csv, as its `parse` command writes them.
Result<std::unique_ptr<Exporter>> export_csv(const ExportOptions& options);

}  // namespace accelscope::formats::msserviceprofiler
