#pragma once

// The files that a report is written to, besides its text. A path of "-" is standard output.

#include <span>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace accelscope::report {
struct Report;
}

namespace accelscope::cli {

struct ReportFile {
  const char* flag;
  const char* help;
  std::string ReportOptions::* path;
  std::string (*render)(const report::Report& report);
};

std::span<const ReportFile> report_files();

/// Those that were asked for.
std::vector<Path> report_paths(const ReportOptions& options);

bool takes_stdout(const ReportOptions& options);

/// Fails if two would go to one place.
Result<> check_apart(const ReportOptions& options);

/// A mistyped path should be found before the hours of training, not after.
Result<> check_report_files(const ReportOptions& options, const Path& trace_directory);

/// Writes as many as it can, and gives the first error.
Result<> write_report_files(const report::Report& report, const ReportOptions& options);

}  // namespace accelscope::cli
