#include <CLI/CLI.hpp>

#include <cmath>
#include <map>

#include "base/finding.h"
#include "base/sizes.h"
#include "cli/bound.h"
#include "cli/commands.h"
#include "cli/ray.h"
#include "cli/report_files.h"
#include "cli/terminal.h"

namespace accelscope::cli {
namespace {

using trace::HostMode;
using trace::StackMode;

constexpr const char* overview = R"(Examples:
  accelscope run -- python train.py       the peak, by line of your code
  accelscope run --host all -- ./a.out    every malloc, with leaks and bad frees
  accelscope check -- ./a.out             which kernel touched what it should not
  accelscope cc add.cu -o add             build a kernel for check, with no device
  accelscope run -- vllm serve MODEL      where each request's time went
  accelscope report DIR --json out.json   read a trace again, even while it is written
  accelscope doctor                       check what would attach on this machine)";

constexpr const char* run_examples = R"(Examples:
  accelscope run -- python train.py
  accelscope run -o trace -- torchrun --nproc-per-node 2 train.py
  accelscope run --host all --fail-on error,leak -- ./a.out
  accelscope run --paused -o trace -- python serve.py

The report goes to stderr. The exit status is the program's own if that is not 0,
else 1 if --fail-on matches, or 2 for a wrong call.)";

constexpr const char* check_examples = R"(Examples:
  accelscope check -- python test_kernel.py
  accelscope check --tool memcheck --kernel-name softmax -- ./a.out
  accelscope check --launch-range 100-200 --suppressions known.txt -- python train.py

The report goes to stderr. The exit status is the program's own if that is not 0,
else 1 if --fail-on matches, which is error by default, or 2 for a wrong call.)";

constexpr const char* report_examples = R"(Examples:
  accelscope report trace
  accelscope report trace --all | less
  accelscope report trace --own .venv/lib/python3.12/site-packages/mypackage
  accelscope report trace --json - | jq '.pools[].peak_bytes'
  accelscope report memscopeDumpResults)";

constexpr const char* diff_examples = R"(Examples:
  accelscope diff before after
  accelscope diff trace@3 trace@9
  accelscope diff baseline trace --fail-on regression --peak-budget +5%)";

constexpr const char* export_examples = R"(Examples:
  accelscope export trace --to perfetto -o trace.pftrace
  accelscope export trace --to sqlite -o trace.db
  accelscope export trace --to folded --at end -o live.folded
  accelscope export trace --to otlp -o http://localhost:4318
  accelscope export trace --to memscope-db -o memscope_dump_1.db
  accelscope export memscopeDumpResults --to memscope-csv -o all.csv)";

constexpr const char* input_help =
    "Traces, directories of a job's traces, PyTorch's memory snapshots, msMemScope's dumps, or "
    "msServiceProfiler's databases";

constexpr const char* ctl_examples = R"(Examples:
  accelscope run --paused -o trace -- python serve.py &
  accelscope ctl trace start
  accelscope ctl trace snapshot
  accelscope ctl trace stop

Only snapshot prints a report, and uses the options.)";

constexpr const char* doctor_examples = R"(Examples:
  accelscope doctor
  accelscope doctor --python .venv/bin/python
  accelscope doctor ./a.out)";

void add_own_option(CLI::App& command, std::vector<std::string>& paths) {
  command.add_option("--own", paths, "Count code under PATH as yours, even if installed")
      ->type_name("PATH")
      ->allow_extra_args(false);
}

void add_report_options(CLI::App& command, ReportOptions& options) {
  std::vector<std::string> names(severity_names.begin(), severity_names.end());
  names.insert(names.end(), finding_kind_names.begin(), finding_kind_names.end());
  for (const ReportFile& file : report_files()) {
    command.add_option(file.flag, options.*file.path, file.help)->type_name("FILE");
  }
  command.add_option("--fail-on", options.fail_on)
      ->description(
          fmt::format("Exit with 1 on findings of these kinds, or this severity or worse:\n{}",
                      CLI::detail::join(names, ", ")))
      ->type_name("KIND|SEVERITY,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(names).description(""));
  add_own_option(command, options.analysis.own_paths);
  const auto select_steps = [&options](const std::string& text) {
    const auto steps = memory::StepSelection::parse(text);
    if (!steps) throw CLI::ValidationError("--steps", steps.error().message);
    options.analysis.steps = *steps;
  };
  command
      .add_option_function<std::string>("--steps", select_steps,
                                        "Judge the peak and growth by these steps alone")
      ->type_name("N,FROM-TO,FROM-");
  const auto name_marks = [&options](const std::string& text) {
    const std::vector<std::string> marks = CLI::detail::split(text, ',');
    if (marks.size() != 3)
      throw CLI::ValidationError("--freed-by", "it takes three names of marks");
    options.analysis.freed_by = {marks[0], marks[1], marks[2]};
  };
  command
      .add_option_function<std::string>(
          "--freed-by", name_marks,
          "Check that what was allocated between marks A and B is freed by mark C")
      ->type_name("A,B,C");
  const auto set_budgets = [&options, &command](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const auto budget = memory::PeakBudget::parse(text);
      if (!budget) throw CLI::ValidationError("--peak-budget", budget.error().message);
      if (budget->kind != memory::PeakBudget::Kind::bytes && command.get_name() != "diff")
        throw CLI::ValidationError("--peak-budget", "only diff has a peak to add " + text + " to");
      options.peak_budgets.push_back(*budget);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--peak-budget", set_budgets,
          "Exit with 1 if a pool's peak is higher. In diff, +SIZE and +N% add to A's peak")
      ->type_name("[POOL=]SIZE,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--require-points", options.required_points,
                  "Exit with 1 unless these spans or instants occurred, or all of a server's")
      ->type_name("sglang|vllm|NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--launches", options.analysis.launches,
                   "List the launches that check saw, and what each was allowed to touch");
  command.add_flag("--all", options.everything, "Show every finding, stack, process and line");
}

/// Traces have paths as the program saw them, which may or may not lead through a link.
void resolve_own_paths(std::vector<std::string>& paths) {
  for (const std::string& given : std::exchange(paths, {})) {
    std::error_code error;
    // Not an error, since the trace may come from another machine.
    if (!std::filesystem::exists(given, error))
      say(fmt::format("--own {} does not exist here", given));
    for (const Path& path : {std::filesystem::absolute(given, error).lexically_normal(),
                             std::filesystem::weakly_canonical(given, error)}) {
      if (path.is_absolute() && std::ranges::count(paths, path.string()) == 0)
        paths.push_back(path);
    }
  }
}

template <class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  return command
      .add_option_function<std::string>(
          name, [&target, choices](const std::string& word) { target = choices.at(word); }, help)
      ->check(CLI::IsMember(choices).description(""));
}

void add_program_options(CLI::App& command, RecordOptions& options) {
  command.add_option("-o,--output", options.directory, "A new or empty directory for the trace")
      ->type_name("DIR");
  const auto set_max_size = [&options](const std::string& text) {
    options.max_size = parse_bytes(text);
    if (options.max_size < least_max_size)
      throw CLI::ValidationError("--max-size",
                                 "'" + text + "' is no size of 1M or more, like 512M or 2G");
  };
  command
      .add_option_function<std::string>("--max-size", set_max_size,
                                        "Keep the trace this small by dropping its oldest events")
      ->type_name("SIZE");
  command.add_option("COMMAND", options.command, "The program and its arguments, after --")
      ->type_name("");
}

/// A range lets NaN pass.
std::uint64_t milliseconds_in(double seconds, const char* flag) {
  if (std::isnan(seconds)) throw CLI::ValidationError(flag, "it must be a number");
  return static_cast<std::uint64_t>(std::ceil(seconds * 1e3));
}

void add_check_options(CLI::App& command, check::Settings& settings) {
  const std::vector<std::string> tools(check::tool_names.begin(), check::tool_names.end());
  command.add_option("--tool", settings.tools, "Which to run. The default is all")
      ->type_name(CLI::detail::join(tools))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(tools).description(""));
  command
      .add_option("--kernel-name", settings.kernel_names,
                  "Check only kernels whose name contains TEXT. It may be repeated")
      ->type_name("TEXT")
      ->allow_extra_args(false);
  const auto select_launches = [&settings](const std::string& text) {
    const auto span = check::LaunchSpan::parse(text);
    if (!span) throw CLI::ValidationError("--launch-range", span.error().message);
    settings.launches = *span;
  };
  command
      .add_option_function<std::string>("--launch-range", select_launches,
                                        "Check only these launches of each process, from 1")
      ->type_name("N|FROM-TO|FROM-");
  const auto read_suppressions = [&settings](const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      const auto text = read_file(path);
      if (!text) throw CLI::ValidationError("--suppressions", text.error().message);
      const auto rules = check::parse_suppressions(*text);
      if (!rules) throw CLI::ValidationError(path + ":" + rules.error().message);
      settings.suppressions.insert(settings.suppressions.end(), rules->begin(), rules->end());
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--suppressions", read_suppressions,
          "Leave out the findings that a line of FILE matches: KIND KERNEL [SOURCE[:LINE]]")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command
      .add_option("--guard-bytes", settings.guard_bytes,
                  "The guard zone on each side of a device block: 4096 by default, 0 for none")
      ->type_name("N")
      ->check(CLI::Range(std::uint64_t{0}, check::Settings::most_guard_bytes).description(""));
  command
      .add_option("--triton", settings.triton,
                  "Interpret Triton kernels and check every access, or run them on the device "
                  "under guard zones. The default, auto, uses a device if there is one")
      ->type_name("auto|interpret|device")
      ->check(CLI::IsMember({"auto", "interpret", "device"}).description(""));
  const auto set_time_limit = [&settings](double seconds) {
    settings.kernel_milliseconds = milliseconds_in(seconds, "--kernel-time-limit");
  };
  command
      .add_option_function<double>("--kernel-time-limit", set_time_limit,
                                   "End a launch that cc built if none of its blocks ends for so "
                                   "long: 30 by default, 0 for no limit")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 1e7).description(""));
  command
      .add_option(
          "--kernel-cores", settings.kernel_cores,
          "Spread the blocks of such a launch over N cores. Only for memcheck and synccheck")
      ->type_name("N")
      ->check(CLI::Range(1U, check::Settings::most_kernel_cores).description(""));
  command.add_flag("--keep-caching", settings.keeps_caching,
                   "Leave PyTorch's device pools on, which hides overflows between tensors");
  command.callback([&settings] {
    if (settings.kernel_cores > 1 &&
        (settings.has(check::Tool::initcheck) || settings.has(check::Tool::racecheck)))
      throw CLI::ValidationError(
          "--kernel-cores", "initcheck and racecheck need one core; add --tool memcheck,synccheck");
  });
}

void add_record_options(CLI::App& run, RecordOptions& options) {
  add_program_options(run, options);
  add_choice(run, "--host", options.settings.host,
             {{"off", HostMode::off}, {"large", HostMode::large}, {"all", HostMode::all}},
             "Which host blocks to record. The default, large, is 64 KiB and more")
      ->type_name("off|large|all");
  add_choice(run, "--stacks", options.settings.stacks,
             {{"python", StackMode::python},
              {"native", StackMode::native},
              {"python,native", StackMode::both},
              {"native,python", StackMode::both},
              {"none", StackMode::none}},
             "The default is Python's stack, or the native one where there is none")
      ->type_name("python,native|none");
  const auto set_search_time = [&options](double seconds) {
    options.settings.search_milliseconds =
        static_cast<std::uint32_t>(milliseconds_in(seconds, "--search-time"));
  };
  run.add_option_function<double>(
         "--search-time", set_search_time,
         "The most that one search for holders may take: 10 by default, 0 for none")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 86'400.0).description(""));
  run.add_flag_callback(
      "--waste", [&options] { options.settings.flags |= trace::record_uses; },
      "Also find tensors that add to the peak while no operator needs them");
  run.add_flag("--shared", options.shared,
               "Other runs of one job use DIR too: record into a new directory in it.\n"
               "Implied under Slurm, MPI and torchrun, and by --nnodes in COMMAND");
  run.add_option("--symbols", options.symbols_files, "Also time the Python functions in this YAML")
      ->type_name("FILE")
      ->allow_extra_args(false);
  run.add_flag("--paused", options.paused, "Record nothing until `accelscope ctl DIR start`");
}

void add_export_options(CLI::App& command, formats::ExportOptions& options) {
  command
      .add_option("-o,--output", options.output,
                  "The file or directory to write; for otlp, also a collector's URL")
      ->type_name("PATH")
      ->required();
  add_choice(command, "--at", options.instant,
             {{"peak", formats::Instant::peak}, {"end", formats::Instant::end}},
             "For folded: what was live at each pool's peak, the default, or at the end")
      ->type_name("peak|end");
}

/// The first word that is `--`, or that is neither an option of `command` nor an option's value.
char** end_of_options(const CLI::App& command, char** word, char** end) {
  while (word != end && **word == '-' && std::string_view(*word) != "--") {
    const CLI::Option* option = command.get_option_no_throw(*word++);
    if (option != nullptr && option->get_expected_min() != 0 && word != end) ++word;
  }
  return word;
}

/// CLI11 indents the rows of a description, but does not break a long one.
void wrap_descriptions(CLI::App& command) {
  constexpr std::size_t width = 70;
  for (CLI::Option* option : command.get_options()) {
    std::string text = option->get_description();
    for (std::size_t row = 0; text.size() - row > width;) {
      std::size_t end = text.find('\n', row);
      if (end - row > width) end = text.rfind(' ', row + width);
      if (end == std::string::npos || end < row) break;
      text[end] = '\n';
      row = end + 1;
    }
    option->description(text);
  }
}

int usage_error(std::string_view message, std::string_view command) {
  say(fmt::format("{}; see accelscope {}--help", message, command));
  return exit_usage;
}

int dispatch(int argc, char** argv) {
  CLI::App app(
      "accelscope shows where a program's memory went, which kernel is wrong and why a request was "
      "slow.",
      "accelscope");
  app.set_version_flag("--version", "accelscope " ACCELSCOPE_VERSION);
  app.require_subcommand(0, 1);

  RecordOptions recording;
  ReportOptions reporting;
  CLI::App& run = *app.add_subcommand("run", "Record a program, then report on it");
  add_record_options(run, recording);
  add_report_options(run, reporting);
  run.footer(run_examples);

  check::Settings checking;
  CLI::App& checker =
      *app.add_subcommand("check", "Run a program, and check its kernels and copies");
  add_program_options(checker, recording);
  add_check_options(checker, checking);
  add_report_options(checker, reporting);
  checker.footer(check_examples);

  std::vector<std::string> inputs;
  CLI::App& report = *app.add_subcommand("report", "Report on traces, finished or not");
  report.add_option("INPUT", inputs, input_help)->type_name("")->required();
  add_report_options(report, reporting);
  report.add_option("--request", reporting.request, "Show where this request's time went")
      ->type_name("ID");
  report
      .add_option("--ray", reporting.ray,
                  "Read INPUT on the nodes of this Ray cluster: HOST:PORT, or auto")
      ->type_name("ADDRESS");
  report.footer(report_examples);

  std::string before;
  std::string after;
  CLI::App& diff = *app.add_subcommand("diff", "Compare two traces, or two steps");
  diff.add_option("A", before, "The baseline: a trace or a dump, or PATH@STEP for one step of it")
      ->type_name("")
      ->required();
  diff.add_option("B", after, "What to compare with it, likewise")->type_name("")->required();
  add_report_options(diff, reporting);
  diff.footer(diff_examples);

  std::map<std::string, const formats::ExportFormat*> formats_by_name;
  for (const formats::ExportFormat& each : formats::export_formats()) {
    formats_by_name.emplace(each.name, &each);
  }
  const formats::ExportFormat* format = nullptr;
  formats::ExportOptions export_options;
  CLI::App& exporting = *app.add_subcommand("export", "Write traces in another tool's format");
  exporting.add_option("INPUT", inputs, input_help)->type_name("")->required();
  const auto name_in = [](const auto& entry) { return entry.first; };
  add_choice(exporting, "--to", format, formats_by_name,
             "One of " + CLI::detail::join(formats_by_name, name_in, ", "))
      ->type_name("FORMAT")
      ->required();
  add_export_options(exporting, export_options);
  add_own_option(exporting, reporting.analysis.own_paths);
  exporting.footer(export_examples);

  std::string directory;
  std::string action;
  CLI::App& ctl = *app.add_subcommand(
      "ctl", "Start or stop a running program's recording, or see who holds memory");
  ctl.add_option("DIR", directory, "The trace directory")->type_name("")->required();
  ctl.add_option("ACTION", action)
      ->type_name("")
      ->required()
      ->check(CLI::IsMember({"start", "stop", "snapshot"}));
  add_report_options(ctl, reporting);
  ctl.footer(ctl_examples);

  app.add_subcommand("cc", "Build CUDA C++ or Ascend C for the CPU, to check every access");

  std::string python;
  std::string program;
  CLI::App& doctor =
      *app.add_subcommand("doctor", "Check what would attach, and how to mend what would not");
  doctor.add_option("--python", python, "The interpreter to try, instead of the one on PATH")
      ->type_name("PATH");
  doctor.add_option("PROGRAM", program, "A program to check, without running it")->type_name("");
  doctor.footer(doctor_examples);
  app.footer(overview);
  for (CLI::App* command : app.get_subcommands({})) wrap_descriptions(*command);

  // The parser would read the program's own arguments: it unpacks [a,b], and looks for options.
  char** const end = argv + argc;
  const std::string verb = argc > 1 ? argv[1] : "";
  const bool runs_program = verb == "run" || verb == "check";
  char** const separator =
      runs_program ? end_of_options(*app.get_subcommand(verb), argv + 2, end) : end;
  try {
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto chosen = app.get_subcommands();
    if (chosen.empty()) return usage_error(fmt::format("'{}' is not a command", argv[1]), "");
    return usage_error(error.what(), chosen[0]->get_name() + " ");
  }
  resolve_own_paths(reporting.analysis.own_paths);
  if (const auto apart = check_apart(reporting); !apart) return refuse(apart.error());
  reporting.analysis.keeps_history = !reporting.html.empty();

  if (checker) {
    recording.check = checking;
    if (reporting.fail_on.empty()) reporting.fail_on = {"error"};
  }
  if (runs_program) {
    const bool marked = separator != end && std::string_view(*separator) == "--";
    recording.command.assign(separator + (marked ? 1 : 0), end);
    if (recording.command.empty()) return usage_error("no command to run", verb + " ");
    return run_command(recording, reporting);
  }
  if (report) return report_command(inputs, reporting);
  if (diff) return diff_command(before, after, reporting);
  if (exporting) return export_command(inputs, *format, export_options, reporting.analysis);
  if (ctl && action == "snapshot") return snapshot_command(directory, reporting);
  if (ctl) return ctl_command(directory, action == "start");
  if (doctor) return doctor_command(python, program);
  print(stderr, app.help());
  return exit_usage;
}

/// These two have no use for the parser.
int start(int argc, char** argv) {
  if (argc == 2 && argv[1] == ray_task_name) return ray_task_command();
  if (argc > 1 && argv[1] == std::string_view("cc")) return cc_command({argv + 2, argv + argc});
  return dispatch(argc, argv);
}

}  // namespace
}  // namespace accelscope::cli

int main(int argc, char** argv) {
  try {
    return accelscope::cli::start(argc, argv);
  } catch (const std::exception& error) {
    std::ignore = std::fprintf(stderr, "accelscope: %s\n", error.what());
    return accelscope::cli::exit_usage;
  }
}
