#pragma once

// Each command returns the process's exit status.

#include <string>
#include <vector>

#include "cli/supervisor.h"
#include "formats/exporter.h"
#include "memory/peak_budget.h"

namespace accelscope::cli {

inline constexpr int exit_findings = 1;
inline constexpr int exit_usage = 2;

struct ReportOptions {
  std::string json;  ///< "-" is standard output.
  std::string html;
  std::string sarif;
  std::vector<std::string> fail_on;
  std::vector<memory::PeakBudget> peak_budgets;
  memory::Options analysis;
  bool everything = false;
  std::optional<std::string> request;
  std::vector<std::string> required_points;
  std::optional<std::string> ray;  ///< The address of the cluster that reads the inputs.
  Path job;  ///< Where the other runs' traces are, if the report is of one run among them.
};

/// Says why, and gives the status of a wrong call.
int refuse(const Error& error);

int run_command(RecordOptions recording, ReportOptions options);
int report_command(const std::vector<std::string>& inputs, const ReportOptions& options);
int diff_command(const std::string& first, const std::string& second, const ReportOptions& options);
int export_command(const std::vector<std::string>& inputs, const formats::ExportFormat& format,
                   formats::ExportOptions options, const memory::Options& analysis);
int ctl_command(const Path& directory, bool start);
int snapshot_command(const Path& directory, const ReportOptions& options);
/// `words` are in the manner of nvcc.
int cc_command(const std::vector<std::string>& words);

/// `python` may be empty, to try those on PATH.
int doctor_command(const std::string& python, const std::string& program);

}  // namespace accelscope::cli
