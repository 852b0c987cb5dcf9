#include <pthread.h>

#include <csignal>
#include <thread>

#include "cli/commands.h"
#include "cli/gather.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "formats/pending_directory.h"
#include "report/job.h"
#include "trace/chunk_file.h"

namespace accelscope::cli {
namespace {

namespace fs = std::filesystem;
using formats::Destination;

Result<> check_file(const Path& output) {
  std::error_code error;
  if (fs::is_directory(output, error) || !output.has_filename()) {
    return fail("cannot write {}: it is a directory; name a file in it", output.string());
  }
  if (output == "-" || (fs::exists(output, error) && !fs::is_regular_file(output, error))) {
    return fail("cannot write {}: an export needs a regular file", output.string());
  }
  if (trace::is_trace_file(output)) {
    return fail("{} is part of a trace, which is never overwritten", output.string());
  }
  return {};
}

Result<> check_directory(const Path& output, std::string_view format) {
  std::error_code error;
  if (output == "-" || (fs::exists(output, error) && !fs::is_directory(output, error))) {
    return fail("cannot write {}: {} needs a directory, since it has several files",
                output.string(), format);
  }
  return {};
}

/// What an export replaces in one step, which is where a link leads.
Result<Path> find_target(const Path& output, const formats::ExportFormat& format) {
  if (output.empty()) return fail("the path after -o is empty");
  if (formats::is_url(output.string())) {
    if (format.destination == Destination::file_or_url) return output;
    return fail("{} cannot be sent to a URL; name a path", format.name);
  }
  const auto usable = format.destination == Destination::directory
                          ? check_directory(output, format.name)
                          : check_file(output);
  if (!usable) return fail(usable.error());
  std::error_code error;
  const Path target = fs::canonical(output, error);
  return error ? output : target;
}

/// A draft may take gigabytes, and its name hides it. Removing a directory is more than a signal
/// handler may do, so a thread waits instead.
void remove_drafts_if_interrupted(const Path& output) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, output] {
    int number = 0;
    sigwait(&signals, &number);
    formats::remove_drafts(output);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::ignore = std::raise(number);
  }).detach();
}

/// A job's unreadable trace is only a loss, but an input that the command line names must be read.
Result<report::Report> read_into(formats::Exporter& exporter, std::span<const ListedInput> inputs,
                                 const memory::Options& analysis) {
  Gathered gathered;
  for (const ListedInput& input : inputs) {
    std::vector<std::string> own_paths = analysis.own_paths;
    add_own_paths(input.path, own_paths);
    exporter.begin_input(own_paths);
    gathered.add(input, Input::open(input.path).and_then([&](Input opened) {
      return opened.read(analysis, &exporter);
    }));
    if (!gathered.unreadable.empty()) return fail(gathered.unreadable.front());
  }
  if (gathered.read == 0) return fail("{}", gathered.report.traces.front().losses.front());
  report::join_ranks(gathered.report, report::Scope::whole_job);
  return std::move(gathered.report);
}

formats::Conclusions conclusions_of(const report::Report& report) {
  formats::Conclusions conclusions{
      .findings = report.findings(), .notes = report.notes(), .complete = report.is_complete()};
  for (const report::TraceSummary& trace : report.traces) {
    formats::Conclusions::Input& input = conclusions.inputs.emplace_back();
    input = {.path = trace.path, .session = &trace.session, .serving = trace.serving.get()};
    for (const memory::ProcessSummary& process : trace.processes)
      input.processes.push_back(&process);
  }
  return conclusions;
}

}  // namespace

int export_command(const std::vector<std::string>& inputs, const formats::ExportFormat& format,
                   formats::ExportOptions options, const memory::Options& analysis) {
  ignore_write_signals();
  if (options.instant && !format.shows_instant) {
    return refuse({fmt::format("{} covers the whole trace, and takes no --at", format.name)});
  }
  const std::vector<ListedInput> listed = list_inputs(inputs);
  for (const ListedInput& input : listed) {
    if (!input.name.empty()) continue;
    const auto spared = Input::open(input.path).and_then([&](const Input& opened) {
      return opened.check_spared({&options.output, 1});
    });
    if (!spared) return refuse(spared.error());
  }
  const auto target = find_target(options.output, format);
  if (!target) return refuse(target.error());
  options.output = *target;
  if (!formats::is_url(target->string())) remove_drafts_if_interrupted(*target);
  const auto exporter = format.open(options);
  if (!exporter) return refuse(exporter.error());

  const auto report = read_into(**exporter, listed, analysis);
  if (!report) return refuse(report.error());
  const formats::Conclusions conclusions = conclusions_of(*report);
  (*exporter)->conclude(conclusions);
  if (const auto written = (*exporter)->commit(); !written) return refuse(written.error());
  for (const std::string& note : conclusions.notes) say("note: " + note);
  for (const std::string& note : (*exporter)->notes) say("note: " + note);
  return 0;
}

}  // namespace accelscope::cli
