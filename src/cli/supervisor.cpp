#include "cli/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "cli/bound.h"
#include "cli/environment.h"
#include "cli/host.h"
#include "cli/sampler.h"
#include "cli/signal_relay.h"
#include "cli/symbols_file.h"
#include "cli/terminal.h"
#include "trace/control_file.h"
#include "trace/raw_reader.h"

namespace accelscope::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
namespace fs = std::filesystem;

constexpr auto descendant_patience = 2s;

Result<Path> find_program(const std::string& name) {
  PathBuffer buffer;
  if (const char* path = find_in_path(name.c_str(), buffer)) return path;
  std::error_code error;
  if (name.find('/') == std::string::npos) {
    return fail("cannot run '{}': command not found{}", name,
                fs::is_regular_file(name, error) ? fmt::format("; did you mean ./{}?", name) : "");
  }
  if (!fs::exists(name, error)) return fail("cannot run '{}': no such file", name);
  return fail("cannot run '{}': it is not an executable file", name);
}

trace::Session describe_session(const RecordOptions& options, const Path& program) {
  std::error_code error;
  return {
      .writer = ACCELSCOPE_VERSION,
      .program = options.command.front(),
      .working_directory = fs::current_path(error),
      .host_name = host_name(),
      .start_unix_ns = trace::nanoseconds_of(CLOCK_REALTIME),
      .host = options.settings.host,
      .memory_limit = cgroup_memory_limit(),
      .machine_memory = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
      .own_paths = options.own_paths,
      .run_pid = getpid(),
      .obstacle = obstacle_in(program.c_str()),
      .clock_error_ns = clock_error(),
      .max_size = options.max_size};
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> launch(std::vector<std::string> command, std::vector<std::string> environment,
                     const SignalRelay& relay) {
  const std::vector<char*> arguments = c_strings(command);
  const std::vector<char*> variables = c_strings(environment);
  std::array<int, 2> outcome{};
  const pid_t pid = pipe2(outcome.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (pid < 0) return fail("cannot run '{}': {}", command[0], describe_errno(errno));
  int error = 0;
  if (pid == 0) {
    relay.restore();
    execvpe(arguments[0], arguments.data(), variables.data());
    error = errno;
    _exit(write(outcome[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  close(outcome[1]);
  const bool failed = read(outcome[0], &error, sizeof error) == sizeof error;
  close(outcome[0]);
  if (!failed) return pid;
  waitpid(pid, nullptr, 0);
  return fail("cannot run '{}': {}", command[0],
              error == ENOENT ? "its interpreter or loader is missing" : describe_errno(error));
}

class Watch {
 public:
  Watch(const trace::Directory& directory, trace::ControlFile& control, SignalRelay& relay,
        std::mutex& samples)
      : control_(control), relay_(relay), sampler_(directory, control, samples) {}

  /// The program's wait status.
  int until_exit(pid_t program) {
    while (true) {
      int status = 0;
      // Orphans are our children too.
      while (const pid_t ended = std::max(waitpid(-1, &status, WNOHANG), 0)) {
        if (ended == program) return status;
      }
      tick(program);
    }
  }

  void linger_for_descendants() {
    relay_.dismiss_witness();
    const auto deadline = Clock::now() + descendant_patience;
    const int interrupts = relay_.interrupts();
    pid_t ended = 0;
    while ((ended = waitpid(-1, nullptr, WNOHANG)) >= 0 && Clock::now() < deadline &&
           relay_.interrupts() == interrupts) {
      if (ended == 0) tick(0);
    }
    control_.refine_time_scale();
  }

  void add_oom_kills(trace::Session& session) {
    sampler_.sample();
    sampler_.oom_kills().add_to(session);
  }

 private:
  /// Short runs are sampled closely, long ones cheaply.
  void tick(pid_t program) {
    const auto now = Clock::now();
    if (now >= next_sample_) {
      next_sample_ = now + std::clamp<Clock::duration>((now - start_) / 100, 10ms, 100ms);
      control_.beat();
      sampler_.sample();
      if (now - refined_ > std::min<Clock::duration>(refined_ - start_, 60s)) {
        refined_ = now;
        control_.refine_time_scale();
      }
      warn_once();
    }
    relay_.wait(std::chrono::ceil<std::chrono::milliseconds>(next_sample_ - now), program);
  }

  void warn_once() {
    const auto failure = control_.first_failure();
    if (!failure || std::exchange(warned_, true)) return;
    say(fmt::format("recording has stopped in pid {}: {}; the program goes on", failure->pid,
                    trace::describe_stop(failure->error)));
  }

  trace::ControlFile& control_;
  SignalRelay& relay_;
  Sampler sampler_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_sample_ = start_;
  Clock::time_point refined_ = start_;
  bool warned_ = false;
};

struct Outcome {
  int status = 0;
  int interrupts = 0;
};

Result<Outcome> supervise(const RecordOptions& options, const Path& program, const Path& recorder,
                          trace::Directory& directory, trace::ControlFile& control,
                          SignalRelay& relay) {
  std::vector<std::string> inherited;
  for (char** entry = environ; *entry != nullptr; ++entry) inherited.emplace_back(*entry);
  const std::string symbols = fmt::format("{}=", symbols_variable);
  std::erase_if(inherited, [&](const std::string& entry) { return entry.starts_with(symbols); });
  if (!options.symbols.empty()) inherited.push_back(symbols + options.symbols);
  std::error_code error;
  auto environment =
      traced_environment(inherited, recorder, fs::canonical(directory.path(), error));
  if (environment && options.check)
    environment = checked_environment(std::move(*environment), recorder, *options.check);
  if (!environment) return fail(environment.error());
  trace::Session session = describe_session(options, program);
  if (auto written = directory.write_session(session); !written) return fail(written.error());

  // Descendants that outlive their parent then become ours, so we can tell when all have ended.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  control.spare(bytes_to_spare(directory.path()));
  std::mutex samples;
  std::optional<Bound> bound;
  if (options.max_size) bound.emplace(directory, control, session, samples);
  const auto pid = launch(options.command, std::move(*environment), relay);
  if (!pid) return fail(pid.error());
  // The program keeps the limit that it was given.
  trace::allow_many_files();
  if (bound) bound->start(*pid);
  Watch watch(directory, control, relay, samples);
  const int status = watch.until_exit(*pid);
  watch.linger_for_descendants();
  bound.reset();
  watch.add_oom_kills(session);

  (WIFSIGNALED(status) ? session.signal : session.exit_status) =
      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  // On a full disk the first version stays, and each process's file tells how it ended.
  std::ignore = directory.write_session(session);
  return Outcome{session.signal ? 128 + *session.signal : WEXITSTATUS(status), relay.interrupts()};
}

}  // namespace

Result<Recorded> record(const RecordOptions& options) {
  const auto recorder = find_recorder();
  if (!recorder) return fail(recorder.error());
  const auto program = find_program(options.command.front());
  if (!program) return fail(program.error());

  // Before any file is open, so that the witness holds no lock.
  SignalRelay relay;
  auto directory = trace::Directory::create(options.directory);
  if (!directory) return fail(directory.error());
  if (!directory->claim()) {
    return fail("cannot record into {}: another run is using it", options.directory.string());
  }
  trace::Settings settings = options.settings;
  settings.clock = trace::best_clock();
  auto outcome = trace::ControlFile::create(directory->path(), settings, options.paused)
                     .and_then([&](trace::ControlFile control) {
                       return supervise(options, *program, *recorder, *directory, control, relay);
                     });
  if (!outcome) {
    directory->discard();
    return fail(outcome.error());
  }
  return Recorded{std::move(*directory), outcome->status, outcome->interrupts};
}

}  // namespace accelscope::cli
