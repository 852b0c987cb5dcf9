#include "formats/exporter.h"

#include <array>

#include "formats/folded.h"
#include "formats/memscope/export.h"
#include "formats/msserviceprofiler/export.h"
#include "formats/otlp/export.h"
#include "formats/tables/export.h"
#include "formats/timeline/export.h"

namespace accelscope::formats {

std::span<const ExportFormat> export_formats() {
  static constexpr std::array formats{
      ExportFormat{"perfetto", Destination::file, timeline::export_perfetto},
      ExportFormat{"chrome", Destination::file, timeline::export_chrome},
      ExportFormat{"folded", Destination::file, export_folded, true},
      ExportFormat{"otlp", Destination::file_or_url, otlp::export_traces},
      ExportFormat{"sqlite", Destination::file, tables::export_sqlite},
      ExportFormat{"parquet", Destination::directory, tables::export_parquet},
      ExportFormat{"serving-csv", Destination::directory, msserviceprofiler::export_csv},
      ExportFormat{"memscope-csv", Destination::file, memscope::export_csv},
      ExportFormat{"memscope-db", Destination::file, memscope::export_database},
  };
  return formats;
}

bool is_url(std::string_view output) {
  const std::size_t separator = output.find("://");
  return separator != std::string_view::npos && output.find('/') == separator + 1;
}

}  // namespace accelscope::formats
