// `doctor` does not guess from version numbers. It traces small probes and reads what arrived.

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <set>

#include "base/text.h"
#include "cli/analyse.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/terminal.h"
#include "kernel/driver/toolchain.h"
#include "report/page.h"
#include "trace/control_file.h"

namespace accelscope::cli {
namespace {

namespace fs = std::filesystem;
using memory::ProcessSummary;
using report::Style;

constexpr std::uint64_t probe_bytes = 12'345'678;

/// Its exit status has a bit for each package that is absent or broken.
constexpr const char* python_probe = R"(
import os, sys
block = bytearray(12345678)
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
del sys.path[0]
status = 64
try:
    import accelscope
    accelscope.step()
except Exception:
    status += 1
try:
    import torch
    tensor = torch.ones(12345678, dtype=torch.uint8)
except ModuleNotFoundError as error:
    status += 2 if error.name == "torch" else 4
except Exception:
    status += 4
sys.exit(status)
)";
constexpr unsigned probe_finished = 64;
constexpr unsigned no_package = 1;
constexpr unsigned no_torch = 2;
constexpr unsigned broken_torch = 4;

class Checklist {
 public:
  void ok(std::string_view topic, const std::string& text) { add({"ok      "}, topic, text, ""); }

  void absent(std::string_view topic, const std::string& text, const std::string& remedy = "") {
    add({"absent  ", Style::faint}, topic, text, remedy);
  }

  void problem(std::string_view topic, const std::string& text, const std::string& remedy) {
    add({"problem ", Style::error}, topic, text, remedy);
    healthy_ = false;
  }

  [[nodiscard]] bool is_healthy() const { return healthy_; }

 private:
  static void add(const report::Span& verdict, std::string_view topic, const std::string& text,
                  const std::string& remedy) {
    const report::TextOptions options = text_options_for(stdout);
    report::Page page(options.columns, options.colour);
    page.whole({verdict, {fmt::format("{:<12}", topic), Style::strong}, {text}});
    if (!remedy.empty()) page.whole({{fmt::format("{:20}to mend: {}", "", remedy)}});
    print(stdout, page.text());
  }

  bool healthy_ = true;
};

Result<report::TraceSummary> probe(std::vector<std::string> command, trace::HostMode host) {
  std::error_code error;
  std::string scratch = fs::temp_directory_path(error) / "accelscope-doctor-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) {
    return fail("cannot create {}: {}", scratch, describe_errno(errno));
  }
  auto summary =
      record({.directory = scratch, .command = std::move(command), .settings = {.host = host}})
          .and_then([](Recorded recorded) { return analyse(recorded.directory, {}); });
  fs::remove_all(scratch, error);
  if (summary && !summary->losses.empty()) return fail("{}", summary->losses.front());
  return summary;
}

const trace::Component* component(const ProcessSummary& process, std::string_view name) {
  const auto found = std::ranges::find(process.info.components, name, &trace::Component::name);
  return found == process.info.components.end() ? nullptr : &*found;
}

/// Where the probe's block in `pool` came from, if it was seen.
const Origin* probe_origin(const ProcessSummary& process, std::string_view pool) {
  const auto found = std::ranges::find(process.pools, pool, &memory::PoolSummary::name);
  if (found == process.pools.end()) return nullptr;
  const auto line = std::ranges::find_if(found->live_lines, [](const memory::Line& each) {
    return each.usage.bytes - probe_bytes <= 1;  // A bytearray has a closing zero.
  });
  return line == found->live_lines.end() ? nullptr : &line->origin;
}

bool check_recorder(Checklist& list) {
  const auto recorder = find_recorder();
  const auto summary = probe({"/bin/sh", "-c", ":"}, trace::HostMode::all);
  if (!recorder || !summary) {
    list.problem("recorder", (recorder ? summary.error() : recorder.error()).message,
                 "see the cause above; TMPDIR chooses where probes are recorded");
    return false;
  }
  list.ok("recorder", recorder->string());
  list.ok("clock",
          trace::best_clock() == trace::Clock::tsc ? "the time-stamp counter" : "CLOCK_MONOTONIC");
  const ProcessSummary& shell = summary->processes.front();
  const trace::Component* allocator = component(shell, "allocator");
  if (allocator != nullptr && !shell.pools.empty()) {
    list.ok("host", "malloc, new and mmap, served by " + allocator->path);
  } else {
    list.problem("host", "the probe's calls of malloc were not seen",
                 "look for an allocator in /etc/ld.so.preload");
  }
  const std::string scope = read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("");
  if (scope.starts_with('3') || (scope.starts_with('2') && geteuid() != 0)) {
    list.absent("leaks",
                "ptrace is restricted, so only a program with one thread at exit is searched",
                "sysctl kernel.yama.ptrace_scope=1");
  }
  return true;
}

void check_pytorch(Checklist& list, const ProcessSummary& process, unsigned status) {
  const trace::Component* torch = component(process, "pytorch");
  const std::string name = "PyTorch " + (torch == nullptr ? "" : torch->version);
  const Origin* tensor = probe_origin(process, "torch.cpu");
  if ((status & no_torch) != 0) {
    list.absent("pytorch", "not installed for this Python");
  } else if ((status & broken_torch) != 0) {
    list.problem("pytorch", "it is installed, but the probe could not use it",
                 "see the error from: python -c 'import torch'");
  } else if (tensor == nullptr) {
    list.problem("pytorch", name + ": the probe's tensor was not seen",
                 "use a build from PyPI or conda-forge, or record with --host all");
  } else if (tensor->operator_name.empty()) {
    list.problem("pytorch", name + ": CPU tensors, but no operator names", "use PyTorch 2");
  } else {
    list.ok("pytorch", name + ": CPU tensors and operator names");
  }
}

void check_python(Checklist& list, const std::string& python) {
  // As <string>, its lines would be mixed up with those that .pth files run.
  constexpr const char* runner = "import sys; exec(compile(sys.argv[1], '<probe>', 'exec'))";
  const auto summary = probe({python, "-c", runner, python_probe}, trace::HostMode::large);
  const auto status = static_cast<unsigned>(summary ? summary->session.exit_status.value_or(0) : 0);
  const ProcessSummary* process = nullptr;
  // A launcher such as pyenv's shim runs other programs first.
  for (std::size_t index = 0; summary && index < summary->processes.size(); ++index) {
    const ProcessSummary& each = summary->processes[index];
    if (process == nullptr && probe_origin(each, "host") != nullptr) process = &each;
  }
  const trace::Component* runtime = process == nullptr ? nullptr : component(*process, "python");
  if (runtime == nullptr || (status & ~7U) != probe_finished) {
    list.problem(
        "python",
        summary ? python + " did not run the probe as CPython 3 would" : summary.error().message,
        "name a dynamically linked CPython with --python");
    return;
  }
  const std::string name = fmt::format("CPython {} ({})", runtime->version, python);
  const auto& where = probe_origin(*process, "host")->where;
  if (where && where->python && where->line == 3) {
    list.ok("python", name + ": stacks with line numbers");
  } else {
    list.problem("python", name + ": native stacks only", "use CPython 3.10 to 3.14 with the GIL");
  }
  if ((status & no_package) == 0 && process->steps == 1) {
    list.ok("python api", "import accelscope");
  } else {
    list.absent("python api", "only needed for steps, marks, ranges and custom pools",
                "pip install accelscope's wheel for this Python");
  }
  check_pytorch(list, *process, status);
}

/// Loads each vendor library that the loader can find into a shell, where the recorder meets it.
void check_devices(Checklist& list) {
  constexpr const char* script = R"sh(
for library in libascendcl.so libruntime.so libascend_hal.so libcuda.so.1 libcudart.so.13 \
               libcudart.so.12 libcudart.so.11.0 libcudart.so libOpenCL.so.1; do
  LD_PRELOAD=$LD_PRELOAD:$library /bin/sh -c : >/dev/null 2>&1
done)sh";
  const auto summary = probe({"/bin/sh", "-c", script}, trace::HostMode::off);
  if (!summary) return list.problem("devices", summary.error().message, "see the cause above");
  for (const std::string_view api : {"ascend", "cuda", "opencl"}) {
    std::set<std::pair<std::string, Path>> seen;
    for (const ProcessSummary& process : summary->processes) {
      for (const trace::Component& library : process.info.components) {
        std::error_code error;
        if (!library.name.starts_with(api) ||
            !seen.emplace(library.name, fs::weakly_canonical(library.path, error)).second)
          continue;
        list.ok(api, library.lacks.empty()
                         ? library.path
                         : fmt::format("{}; it lacks {}", library.path, library.lacks));
      }
    }
    if (seen.empty())
      list.absent(api,
                  "no library on the loader's path; one that a program brings is recorded too");
  }
}

void check_program(Checklist& list, const std::string& program) {
  PathBuffer buffer;
  const char* path = find_in_path(program.c_str(), buffer);
  if (path == nullptr) {
    list.problem("program", program + " is not an executable file", "check its path");
  } else if (const Obstacle obstacle = obstacle_in(path); obstacle == Obstacle::none) {
    list.ok("program", program + " can load the recorder");
  } else {
    list.problem("program", fmt::format("{} would not be traced: {}", program, explain(obstacle)),
                 obstacle == Obstacle::set_user_id ? "run a copy without that permission bit"
                                                   : "link it dynamically, for this architecture");
  }
}

void check_compiler(Checklist& list) {
  const auto toolchain = find_recorder().and_then(
      [](const Path& recorder) { return kernel::Toolchain::find(recorder.parent_path()); });
  if (!toolchain)
    return list.absent("cc", "only `accelscope cc` needs it", toolchain.error().message);
  list.ok("cc", toolchain->clang.string());
}

}  // namespace

int doctor_command(const std::string& python, const std::string& program) {
  Checklist list;
  list.ok("accelscope",
          fmt::format("{}, trace format {}", ACCELSCOPE_VERSION, trace::format_version));
  if (!check_recorder(list)) return exit_findings;
  PathBuffer buffer;
  if (!python.empty()) {
    check_python(list, python);
  } else if (find_in_path("python", buffer) != nullptr ||
             find_in_path("python3", buffer) != nullptr) {
    check_python(list, buffer.data());
  } else {
    list.absent("python", "none on PATH; C and C++ programs need none");
  }
  check_devices(list);
  check_compiler(list);
  if (!program.empty()) check_program(list, program);
  return list.is_healthy() ? 0 : exit_findings;
}

}  // namespace accelscope::cli
