#include "cli/job_directory.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <set>

#include "cli/host.h"
#include "cli/input.h"
#include "trace/directory.h"
#include "trace/launchers.h"
#include "trace/process.h"

namespace accelscope::cli {
namespace {

namespace fs = std::filesystem;

std::string_view variable(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());
  return value == nullptr ? "" : value;
}

trace::ProcessInfo own_place() {
  trace::LauncherVariables variables;
  for (const trace::Launcher& launcher : trace::launchers) {
    for (const std::string_view name : launcher.variables()) {
      if (const auto number = trace::launcher_number(variable(name)))
        variables.emplace(name, *number);
    }
  }
  trace::ProcessInfo place;
  trace::set_rank(place, variables);
  return place;
}

std::string fit_for_name(std::string_view text) {
  std::string name(text.substr(0, 64));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return name;
}

/// One that has lost its files still has the name that `reserve_trace` gave it.
bool has_traces_name(std::string_view name) {
  const std::string_view rest = name.substr(std::min(name.find('.'), name.size()));
  return std::ranges::any_of(std::array<std::string_view, 2>{".rank", ".pid"}, [&](auto start) {
    return rest.size() > start.size() && rest.starts_with(start) &&
           rest.find_first_not_of("0123456789.", start.size()) == std::string_view::npos;
  });
}

bool is_trace(const Path& path) {
  std::error_code error;
  return trace::Directory::open(path) ||
         (fs::is_regular_file(path / "session", error) &&
          fs::is_regular_file(path / trace::control_file_name, error));
}

}  // namespace

bool is_one_of_several(const std::vector<std::string>& command) {
  if (own_place().world_size > 1) return true;
  constexpr std::string_view option = "--nnodes";
  for (std::size_t at = 1; at < command.size(); ++at) {
    std::string_view nodes;
    if (command[at - 1] == option) nodes = command[at];
    if (command[at].starts_with("--nnodes="))
      nodes = std::string_view(command[at]).substr(option.size() + 1);
    // torchrun also takes MIN:MAX.
    if (trace::launcher_number(nodes.substr(nodes.find(':') + 1)) > 1) return true;
  }
  return false;
}

Path default_job_directory() {
  std::string name = "accelscope-job";
  for (const char* id : {"SLURM_JOB_ID", "SLURM_STEP_ID"}) {
    if (!variable(id).empty()) name += "-" + fit_for_name(variable(id));
  }
  for (const char* id : {"TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"}) {
    const bool known = !variable(id).empty() && variable(id) != "none";
    if (known && variable("SLURM_STEP_ID").empty()) return name + "-" + fit_for_name(variable(id));
  }
  return name;
}

Result<Path> reserve_trace(const Path& job) {
  std::error_code error;
  if (is_trace(job)) {
    return fail("cannot record into {}: it is a trace itself, and a trace is never overwritten",
                job.string());
  }
  fs::create_directories(job, error);
  if (error) return fail("cannot create {}: {}", job.string(), error.message());
  const auto rank = own_place().rank;
  const std::string stem = fmt::format("{}.{}{}", fit_for_name(host_name()), rank ? "rank" : "pid",
                                       rank.value_or(getpid()));
  // mkdir is atomic on shared file systems too, so hosts of the same name cannot clash either.
  for (int attempt = 1;; ++attempt) {
    Path path = job / (attempt == 1 ? stem : fmt::format("{}.{}", stem, attempt));
    if (mkdir(path.c_str(), S_IRWXU) == 0) return path;
    if (errno != EEXIST) return fail("cannot create {}: {}", path.string(), describe_errno(errno));
  }
}

std::string output_of_trace(const std::string& output, const Path& trace) {
  std::error_code error;
  const bool is_stream = fs::exists(output, error) && !fs::is_regular_file(output, error);
  if (output.empty() || output == "-" || is_stream || output.starts_with("/dev/std")) return output;
  Path path = output;
  return path.replace_extension(trace.filename().string() + path.extension().string());
}

bool is_naturally_before(std::string_view one, std::string_view other) {
  const auto padded = [](std::string_view text) {
    constexpr std::size_t width = 20;
    std::string key;
    while (!text.empty()) {
      const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
      if (digits != 0) key.append(width - std::min(digits, width), '0');
      key += text.substr(0, std::max<std::size_t>(digits, 1));
      text.remove_prefix(std::max<std::size_t>(digits, 1));
    }
    return key;
  };
  return std::pair(padded(one), one) < std::pair(padded(other), other);
}

std::vector<std::string> traces_in(const Path& path) {
  std::vector<std::string> names;
  if (is_trace(path)) return names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    std::string name = entry->path().filename();
    std::error_code unknown;
    if (entry->is_directory(unknown) && (has_traces_name(name) || is_trace(entry->path())))
      names.push_back(std::move(name));
  }
  std::ranges::sort(names, is_naturally_before);
  return names;
}

std::vector<ListedInput> list_inputs(const std::vector<std::string>& inputs) {
  std::vector<ListedInput> listed;
  std::set<Path> seen;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    std::vector<std::string> names = traces_in(inputs[input]);
    // Another tool's files may lie beside the traces.
    if (names.empty() || Input::open(inputs[input])) names.emplace_back();
    for (std::string& name : names) {
      std::string path = name.empty() ? inputs[input] : (Path(inputs[input]) / name).string();
      std::error_code error;
      if (seen.insert(fs::canonical(path, error)).second || error)
        listed.push_back({std::move(path), input, std::move(name)});
    }
  }
  return listed;
}

}  // namespace accelscope::cli
