#include "cli/signal_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/file.h"
#include "cli/terminal.h"

namespace accelscope::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto echo_delay = 100ms;
constexpr auto echo_life = 1s;

/// `pkill accelscope` must not hit the witness, or the signal would pass for one to the group.
void drop_our_name() {
  prctl(PR_SET_NAME, "signal-witness");
  const std::size_t bytes = read_file("/proc/self/cmdline").value_or("").size();
  std::memset(program_invocation_name, 0, bytes);
}

[[noreturn]] void be_witness(const sigset_t& signals, int echoes, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  drop_our_name();
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (standard != echoes) close(standard);
  }
  while (true) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal > 0 && write(echoes, &signal, sizeof signal) < 0 && errno != EAGAIN) _exit(0);
  }
}

}  // namespace

SignalRelay::SignalRelay() {
  sigemptyset(&handled_);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM,
                           SIGURG, SIGXCPU, SIGVTALRM, SIGPROF, SIGWINCH, SIGIO, SIGPWR, SIGCHLD}) {
    sigaddset(&handled_, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&handled_, signal);
  sigprocmask(SIG_BLOCK, &handled_, &inherited_mask_);
  // A closed pipe or a size limit is then an error to report, and not our end.
  sigset_t from_writes{};
  sigemptyset(&from_writes);
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&from_writes, signal);
  sigprocmask(SIG_BLOCK, &from_writes, nullptr);
  // With SIGCHLD ignored, the kernel would throw the program's exit status away.
  const struct sigaction by_default{};
  sigaction(SIGCHLD, &by_default, &inherited_child_action_);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
  const pid_t parent = getpid();
  witness_ = fork();
  if (witness_ == 0) be_witness(handled_, ends[1], parent);
  close(ends[1]);
  echoes_ = ends[0];
}

SignalRelay::~SignalRelay() {
  dismiss_witness();
  ignore_write_signals();
  // Those still pending were meant for the program.
  const timespec no_time{};
  while (sigtimedwait(&handled_, nullptr, &no_time) > 0) {
  }
  restore();
}

void SignalRelay::restore() const {
  sigaction(SIGCHLD, &inherited_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
}

void SignalRelay::dismiss_witness() {
  // If it was killed and has been reaped, its pid may be someone else's.
  if (witness_ > 0 && waitpid(witness_, nullptr, WNOHANG) == 0) {
    kill(witness_, SIGKILL);
    waitpid(witness_, nullptr, 0);
  }
  if (echoes_ >= 0) close(echoes_);
  witness_ = echoes_ = -1;
}

void SignalRelay::wait(std::chrono::milliseconds timeout, pid_t program) {
  const timespec limit{timeout.count() / 1000, timeout.count() % 1000 * 1'000'000};
  const int signal = sigtimedwait(&handled_, nullptr, &limit);
  if (signal <= 0 || signal == SIGCHLD) return;
  if (signal == SIGINT) ++interrupts_;
  if (program != 0 && (!went_to_group(signal) || getpgid(program) != getpgrp())) {
    kill(program, signal);
  }
}

bool SignalRelay::went_to_group(int signal) {
  const auto now = Clock::now();
  std::erase_if(unmatched_, [&](const Echo& echo) { return now - echo.time > echo_life; });
  while (true) {
    const auto match = std::ranges::find(unmatched_, signal, &Echo::signal);
    if (match != unmatched_.end()) {
      unmatched_.erase(match);
      return true;
    }
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(now + echo_delay - Clock::now());
    pollfd ready{echoes_, POLLIN, 0};
    int echoed = 0;
    if (left <= 0ms || poll(&ready, 1, static_cast<int>(left.count())) <= 0 ||
        read(echoes_, &echoed, sizeof echoed) != sizeof echoed) {
      return false;
    }
    unmatched_.push_back({echoed, now});
  }
}

}  // namespace accelscope::cli
