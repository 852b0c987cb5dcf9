#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <vector>

namespace accelscope::cli {

/// Receives `run`'s signals, and passes on those that the program did not get itself.
///
/// The program stays in our process group, so that terminals, job control and `kill -9 -PGID` work
/// as without us. A signal to the group thus reaches it already, while one to `run` alone does not,
/// and the kernel does not say which of the two it was. So an idle witness process sits in the
/// group: what it also received went to everyone.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  SignalRelay(SignalRelay&&) = delete;
  SignalRelay& operator=(SignalRelay&&) = delete;
  ~SignalRelay();

  /// In a forked child: puts the signal state back as `run` inherited it.
  void restore() const;

  /// Returns after one signal or `timeout`. A `program` of 0 is sent nothing.
  void wait(std::chrono::milliseconds timeout, pid_t program);

  /// Ends the witness, so that only the program's processes are left as our children.
  void dismiss_witness();

  [[nodiscard]] int interrupts() const { return interrupts_; }

 private:
  struct Echo {
    int signal;
    std::chrono::steady_clock::time_point time;
  };

  bool went_to_group(int signal);

  sigset_t handled_{};
  sigset_t inherited_mask_{};
  struct sigaction inherited_child_action_{};
  pid_t witness_ = -1;
  int echoes_ = -1;
  std::vector<Echo> unmatched_;
  int interrupts_ = 0;
};

}  // namespace accelscope::cli
