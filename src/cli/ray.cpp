#include "cli/ray.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <map>

#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/host.h"
#include "cli/summary_codec.h"
#include "cli/terminal.h"
#include "trace/directory.h"

namespace accelscope::cli {
namespace {

namespace fs = std::filesystem;
using Fields = std::vector<std::string>;

std::string join_fields(const Fields& fields) {
  std::string bytes;
  for (const std::string& field : fields) bytes += fmt::format("{}\n{}", field.size(), field);
  return bytes;
}

std::optional<std::size_t> number_in(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Result<Fields> split_fields(std::string_view bytes) {
  Fields fields;
  while (!bytes.empty()) {
    const std::size_t newline = bytes.find('\n');
    const auto size = number_in(bytes.substr(0, newline));
    if (newline == std::string_view::npos || !size || *size >= bytes.size() - newline)
      return fail("a message between nodes is damaged");
    fields.emplace_back(bytes.substr(newline + 1, *size));
    bytes.remove_prefix(newline + 1 + *size);
  }
  return fields;
}

Result<Fields> read_fields(int descriptor) {
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (const ssize_t count = read(descriptor, buffer.data(), buffer.size())) {
    if (count > 0) bytes.append(buffer.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR)
      return fail("cannot read a message: {}", describe_errno(errno));
  }
  return split_fields(bytes);
}

// A node's side.

/// The same on every node of a shared file system, even for what cannot be read.
std::string identity_of_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/// Five fields for each trace: its input's index, its name there, what tells it from another node's
/// of that path, the host that recorded it, and whether that is this one.
Fields find_traces(const Fields& inputs) {
  Fields answer;
  for (const auto& [path, input, name] : list_inputs(inputs)) {
    std::error_code error;
    if (!fs::exists(path, error) && !error) continue;
    // On a node that ran no part of the job, its directory may exist and be empty.
    if (name.empty() && fs::is_directory(path, error) && fs::is_empty(path, error)) continue;
    std::string identity = identity_of_file(path);
    trace::Session session;
    if (const auto directory = trace::Directory::open(path)) {
      session = directory->read_session().value_or(session);
      const auto images = directory->images();
      identity = session.start_unix_ns != 0 || images.empty()
                     ? fmt::format("{} {}", session.start_unix_ns, session.run_pid)
                     : images.front();
    }
    answer.insert(answer.end(), {std::to_string(input), name, identity, session.host_name,
                                 session.host_name == host_name() ? "here" : ""});
  }
  return answer;
}

/// Two fields for each path: "summary" or "unreadable", and the summary or the reason.
Fields read_traces(const Fields& paths, const memory::Options& options) {
  Fields answer(2 * paths.size());
  read_each(paths, options, [&](std::size_t index, const Result<report::TraceSummary>& summary) {
    answer[2 * index] = summary ? "summary" : "unreadable";
    answer[(2 * index) + 1] = summary ? encode(*summary) : summary.error().message;
  });
  return answer;
}

Result<Fields> serve(const Fields& request) {
  if (request.size() < 2) return fail("{} is for `accelscope report --ray` to run", ray_task_name);
  const auto options = decode_options(request[1]);
  if (!options) return fail(options.error());
  const Fields paths(request.begin() + 2, request.end());
  return request[0] == "find" ? find_traces(paths) : read_traces(paths, *options);
}

// The side of the command that the user ran.

/// An installed command's own environment is the one that has its extras.
std::string find_python(const Path& command) {
  if (const char* named = std::getenv("ACCELSCOPE_PYTHON"); named != nullptr && *named != '\0')
    return named;
  const Path beside = command.parent_path() / "python3";
  return access(beside.c_str(), X_OK) == 0 ? beside.string() : "python3";
}

Result<File> memory_file(std::string_view content) {
  const int descriptor = memfd_create("accelscope", MFD_CLOEXEC);
  if (descriptor < 0) return fail("cannot make a file in memory: {}", describe_errno(errno));
  auto file = File::open(fmt::format("/proc/self/fd/{}", descriptor), O_RDWR);
  close(descriptor);
  if (!file) return file;
  if (const auto written = file->write(content); !written) return fail(written.error());
  lseek(file->descriptor(), 0, SEEK_SET);
  return file;
}

/// The script reads its standard input, and answers on its standard output.
Result<Fields> ask_script(std::string python, std::string script, const Fields& request) {
  const auto question = memory_file(join_fields(request));
  const auto answer = memory_file("");
  if (!question || !answer) return fail(question ? answer.error() : question.error());
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, question->descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, answer->descriptor(), STDOUT_FILENO);
  const std::array<char*, 3> arguments{python.data(), script.data(), nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, python.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return fail("--ray cannot run {}: {}; name a Python that has Ray in ACCELSCOPE_PYTHON", python,
                describe_errno(error));
  }
  while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
  lseek(answer->descriptor(), 0, SEEK_SET);
  auto fields = read_fields(answer->descriptor());
  if (!fields || fields->empty() || fields->back() != "end")
    return fail("{} ended before Ray had answered", python);
  fields->pop_back();
  return fields;
}

struct Found {
  ListedInput input;
  std::string host_name;
  Result<report::TraceSummary> summary;
};

/// In the order that one machine would list them in. Two nodes' own disks can have the same path.
void add_in_order(std::vector<Found> found, Gathered& gathered) {
  std::ranges::stable_sort(found, [](const Found& one, const Found& other) {
    if (one.input.input != other.input.input) return one.input.input < other.input.input;
    return one.input.name != other.input.name
               ? is_naturally_before(one.input.name, other.input.name)
               : is_naturally_before(one.host_name, other.host_name);
  });
  std::map<std::string, std::size_t> uses;
  for (const Found& each : found) ++uses[each.input.path];
  for (auto& [input, host, summary] : found) {
    if (uses[input.path] > 1 && !host.empty()) input.path = fmt::format("{}:{}", host, input.path);
    gathered.add(input, std::move(summary));
  }
}

/// Rows of five fields: a kind, an input's index, a trace's name there, its host, and a payload.
Result<Gathered> read_answer(const Fields& answer, const std::vector<std::string>& inputs) {
  Gathered gathered;
  std::vector<Found> found;
  for (std::size_t at = 0; at + 5 <= answer.size(); at += 5) {
    const auto [kind, index, name, host, payload] =
        std::tie(answer[at], answer[at + 1], answer[at + 2], answer[at + 3], answer[at + 4]);
    if (kind == "error") return fail(Error{payload});
    if (kind == "loss") {
      gathered.report.losses.push_back(payload);
      continue;
    }
    const std::size_t input = number_in(index).value_or(inputs.size());
    if (input >= inputs.size()) return fail("a message between nodes is damaged");
    found.push_back(
        {{name.empty() ? inputs[input] : (Path(inputs[input]) / name).string(), input, name},
         host,
         kind == "summary" ? decode_summary(payload) : fail(Error{payload})});
  }
  add_in_order(std::move(found), gathered);
  return gathered;
}

}  // namespace

Result<Gathered> gather_with_ray(const std::string& address, const std::vector<std::string>& inputs,
                                 const memory::Options& options) {
  const auto recorder = find_recorder();
  if (!recorder) return fail(recorder.error());
  std::error_code error;
  const Path command = fs::read_symlink("/proc/self/exe", error);
  Fields request{address, command, encode(options)};
  for (const std::string& input : inputs) request.push_back(fs::absolute(input, error));
  return ask_script(find_python(command), recorder->parent_path() / "ray_report.py", request)
      .and_then([&](const Fields& answer) { return read_answer(answer, inputs); });
}

int ray_task_command() {
  const auto answer = read_fields(STDIN_FILENO).and_then(serve);
  if (!answer) say(answer.error().message);
  return answer && print(stdout, join_fields(*answer)) ? 0 : exit_usage;
}

}  // namespace accelscope::cli
