#include "cli/report_files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>

#include "base/text.h"
#include "cli/terminal.h"
#include "report/html.h"
#include "report/json.h"
#include "report/sarif.h"
#include "trace/chunk_file.h"

namespace accelscope::cli {
namespace {

namespace fs = std::filesystem;

Result<> check_writable(const Path& file, const Path& trace_directory) {
  if (file == "-") return {};
  std::error_code error;
  if (fs::is_directory(file, error)) {
    return fail("cannot write {}: it is a directory", file.string());
  }
  const Path folder = fs::absolute(file, error).lexically_normal().parent_path();
  // The trace directory and its parents are about to be made.
  const Path made = fs::absolute(trace_directory, error).lexically_normal();
  if (access(file.c_str(), W_OK) == 0 || access(folder.c_str(), W_OK) == 0) return {};
  if (errno == ENOENT && is_under(made.string(), folder.string())) return {};
  return fail("cannot write {}: {}", file.string(), describe_errno(errno));
}

Result<> write_report_file(const std::string& path, std::string_view content) {
  if (path == "-") {
    if (print(stdout, content) || errno == EPIPE) return {};
    return fail("cannot write the report: {}", describe_errno(errno));
  }
  if (trace::is_trace_file(path)) {
    return fail("{} is part of a trace, which is never overwritten", path);
  }
  // Through a link, the file would be cut and written in place.
  std::error_code error;
  const Path target = fs::canonical(path, error);
  const bool is_stream = path.starts_with("/dev/") || path.starts_with("/proc/");
  return write_file(error || is_stream ? Path(path) : target, content, 0666);
}

}  // namespace

std::span<const ReportFile> report_files() {
  static constexpr std::array files{
      ReportFile{"--json", "Also write the report as JSON; - is stdout", &ReportOptions::json,
                 report::to_json},
      ReportFile{"--html", "Also write the report as one page that works offline; - is stdout",
                 &ReportOptions::html, report::to_html},
      ReportFile{"--sarif", "Also write the findings as SARIF 2.1.0; - is stdout",
                 &ReportOptions::sarif, report::to_sarif},
  };
  return files;
}

std::vector<Path> report_paths(const ReportOptions& options) {
  std::vector<Path> paths;
  for (const ReportFile& file : report_files()) {
    if (!(options.*file.path).empty()) paths.emplace_back(options.*file.path);
  }
  return paths;
}

bool takes_stdout(const ReportOptions& options) {
  return std::ranges::count(report_paths(options), "-") != 0;
}

Result<> check_apart(const ReportOptions& options) {
  std::map<Path, const char*> flags;
  for (const ReportFile& file : report_files()) {
    const std::string& path = options.*file.path;
    if (path.empty() || path == "/dev/null") continue;
    std::error_code error;
    const auto [other, added] =
        flags.try_emplace(fs::absolute(path, error).lexically_normal(), file.flag);
    if (!added) return fail("{} and {} cannot both write {}", other->second, file.flag, path);
  }
  return {};
}

Result<> check_report_files(const ReportOptions& options, const Path& trace_directory) {
  for (const Path& path : report_paths(options)) {
    if (auto writable = check_writable(path, trace_directory); !writable) return writable;
  }
  return {};
}

Result<> write_report_files(const report::Report& report, const ReportOptions& options) {
  Result<> first;
  for (const ReportFile& file : report_files()) {
    const std::string& path = options.*file.path;
    if (path.empty()) continue;
    auto written = write_report_file(path, file.render(report));
    if (first) first = std::move(written);
  }
  return first;
}

}  // namespace accelscope::cli
