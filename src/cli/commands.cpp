#include "cli/commands.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "base/text.h"
#include "cli/analyse.h"
#include "cli/budgets.h"
#include "cli/diff.h"
#include "cli/host.h"
#include "cli/idle_hooks.h"
#include "cli/input.h"
#include "cli/ray.h"
#include "cli/report_files.h"
#include "cli/serving.h"
#include "cli/symbols_file.h"
#include "cli/terminal.h"
#include "report/job.h"
#include "report/text_diff.h"
#include "trace/control_file.h"

namespace accelscope::cli {
namespace {

/// A severity also matches the findings that are worse.
bool matches(const Finding& finding, std::string_view wanted) {
  const auto* severity = std::ranges::find(severity_names, wanted);
  if (severity == severity_names.end()) return wanted == name_of(finding.kind);
  return finding.severity <= static_cast<Severity>(severity - severity_names.begin());
}

/// A screen from each of a job's runs would bury the program's own output.
void say_in_short(const report::Report& report, const Path& job) {
  const std::size_t findings = report.findings().size();
  say(fmt::format("{} in {}{}; for the whole job: accelscope report {}",
                  findings == 0 ? "no findings" : count_of(findings, "finding"),
                  report.traces[0].path, report.is_complete() ? "" : ", which is incomplete",
                  job.string()));
}

int publish(report::Report report, const ReportOptions& options, std::FILE* text_stream) {
  const auto budgeted = apply_budgets(options.peak_budgets, report);
  report.requests.id = options.request;
  if (const auto known = check_request(report); !known) return refuse(known.error());
  const std::vector<std::string> missing = missing_points(report, options.required_points);
  const bool is_share = !options.job.empty();
  if (!report.comparison)
    report::join_ranks(report, is_share ? report::Scope::own_share : report::Scope::whole_job);
  report::TextOptions text = text_options_for(text_stream);
  text.everything = options.everything;
  if (is_share && !options.everything) {
    say_in_short(report, options.job);
  } else if (!takes_stdout(options) || text_stream != stdout) {
    const auto to_text = report.comparison ? report::to_diff_text : report::to_text;
    const bool printed = print(text_stream, to_text(report, text));
    if (!printed && text_stream == stdout && errno != EPIPE) {
      return refuse({"cannot write the report: " + describe_errno(errno)});
    }
  }
  if (const auto written = write_report_files(report, options); !written) {
    return refuse(written.error());
  }
  if (!budgeted) return refuse(budgeted.error());
  for (const std::string& name : missing) say("a required point is missing: " + name);
  if (!missing.empty()) return exit_findings;
  for (const Finding* finding : report.findings()) {
    if (finding->kind == FindingKind::over_budget) return exit_findings;
    const auto is_match = [&](const std::string& wanted) { return matches(*finding, wanted); };
    if (std::ranges::any_of(options.fail_on, is_match)) return exit_findings;
  }
  return 0;
}

/// Of a job, those of this host: a control file is shared memory, which reaches no other.
Result<std::vector<trace::ControlFile>> open_controls(const Path& directory) {
  std::vector<trace::ControlFile> controls;
  const bool is_job = !traces_in(directory).empty();
  for (const ListedInput& input : list_inputs({directory})) {
    const auto found = trace::Directory::open(input.path);
    auto control = found.and_then(
        [](const trace::Directory& each) { return trace::ControlFile::open(each.path()); });
    if (!control && !is_job) return fail(control.error());
    if (!control || !control->has_listeners()) continue;
    if (!is_job || found->read_session().value_or(trace::Session{}).host_name == host_name())
      controls.push_back(std::move(*control));
  }
  if (!controls.empty()) return controls;
  return fail("nothing is recording into {}{}", directory.string(),
              is_job ? " on this host" : ": its program has ended");
}

Path default_directory() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> stamp{};
  std::ignore = std::strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", std::localtime(&now));
  return fmt::format("accelscope-{}-{}", stamp.data(), getpid());
}

// All that a signal handler needs, ready made.
std::string skip_message;
int skip_status = 0;

void skip_report(int /*signal*/) {
  std::ignore = write(STDERR_FILENO, skip_message.data(), skip_message.size());
  _exit(skip_status);
}

}  // namespace

int refuse(const Error& error) {
  say(error.message);
  return exit_usage;
}

int run_command(RecordOptions recording, ReportOptions options) {
  const bool shared = recording.shared || is_one_of_several(recording.command);
  if (recording.directory.empty())
    recording.directory = shared ? default_job_directory() : default_directory();
  recording.own_paths = options.analysis.own_paths;
  if (const auto writable = check_report_files(options, recording.directory); !writable) {
    return refuse(writable.error());
  }
  const auto hooks = read_symbols(recording.symbols_files);
  auto symbols = hooks.and_then(encode_symbols);
  if (!symbols) return refuse(symbols.error());
  recording.symbols = std::move(*symbols);
  if (shared) {
    const auto trace = reserve_trace(recording.directory);
    if (!trace) return refuse(trace.error());
    options.job = std::exchange(recording.directory, *trace);
    for (const ReportFile& file : report_files())
      options.*file.path = output_of_trace(options.*file.path, *trace);
  }
  auto recorded = record(recording);
  if (!recorded && shared) rmdir(recording.directory.c_str());
  if (!recorded) return refuse(recorded.error());

  // Files are replaced only whole, so stopping at any point keeps the trace.
  skip_message = fmt::format("\naccelscope: report skipped; to see it: accelscope report {}\n",
                             printable(recording.directory.string()));
  skip_status = recorded->status != 0 ? recorded->status : 128 + SIGINT;
  if (recorded->interrupts >= 2) skip_report(SIGINT);
  std::ignore = std::signal(SIGINT, skip_report);

  auto summary = analyse(recorded->directory, options.analysis);
  if (summary) note_idle_hooks(*hooks, *summary);
  if (summary && isatty(STDERR_FILENO) != 0) print(stderr, "\n");
  const int status =
      summary ? publish({{std::move(*summary)}}, options, stderr) : refuse(summary.error());
  return recorded->status != 0 ? recorded->status : status;
}

int report_command(const std::vector<std::string>& inputs, const ReportOptions& options) {
  ignore_write_signals();
  for (const std::string& input : inputs) {
    const auto opened = Input::open(input);
    const auto spared = opened ? opened->check_spared(report_paths(options)) : Result<>();
    if (!spared) return refuse(spared.error());
  }
  auto gathered = options.ray ? gather_with_ray(*options.ray, inputs, options.analysis)
                              : gather(list_inputs(inputs), options.analysis);
  if (!gathered) return refuse(gathered.error());
  if (gathered->read == 0) {
    for (const std::string& loss : gathered->report.losses) say(loss);
    for (const report::TraceSummary& trace : gathered->report.traces) say(trace.losses.front());
    return exit_usage;
  }
  const int status = publish(std::move(gathered->report), options, stdout);
  for (const Error& error : gathered->unreadable) say(error.message);
  return gathered->unreadable.empty() ? status : exit_usage;
}

int diff_command(const std::string& first, const std::string& second,
                 const ReportOptions& options) {
  ignore_write_signals();
  auto report = compare_inputs(first, second, options.analysis, report_paths(options));
  return report ? publish(std::move(*report), options, stdout) : refuse(report.error());
}

int ctl_command(const Path& directory, bool start) {
  auto controls = open_controls(directory);
  if (!controls) return refuse(controls.error());
  for (trace::ControlFile& control : *controls) control.set_recording(start);
  print(stdout, start ? "recording started\n" : "recording stopped\n");
  return 0;
}

int snapshot_command(const Path& directory, const ReportOptions& options) {
  {
    auto controls = open_controls(directory);
    if (!controls) return refuse(controls.error());
    std::uint64_t begun = 0;
    std::uint64_t ended = 0;
    for (trace::ControlFile& control : *controls) {
      const auto searches = control.take_snapshot();
      begun += searches.begun;
      ended += searches.ended;
    }
    if (begun == 0) {
      say("no holders were searched for: no Python process is recording, or has allocated much");
    } else if (ended < begun) {
      say(fmt::format(
          "{} could not search yet, since native code holds the GIL; report again later",
          count_of(begun - ended, "process")));
    }
  }
  return report_command({directory}, options);
}

}  // namespace accelscope::cli
