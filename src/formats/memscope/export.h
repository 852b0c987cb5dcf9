#pragma once

#include "formats/exporter.h"

namespace accelscope::formats::memscope {

Result<std::unique_ptr<Exporter>> export_csv(const Path& output);
Result<std::unique_ptr<Exporter>> export_database(const Path& output);

}  // namespace accelscope::formats::memscope
