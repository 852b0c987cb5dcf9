#include "formats/exporter.h"

#include <array>

#include "formats/memscope/export.h"

namespace accelscope::formats {

std::span<const ExportFormat> export_formats() {
  static constexpr std::array formats{
      ExportFormat{"memscope-csv", memscope::export_csv},
      ExportFormat{"memscope-db", memscope::export_database},
  };
  return formats;
}

}  // namespace accelscope::formats
