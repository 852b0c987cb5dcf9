#pragma once

#include <sys/user.h>

#include <cstdint>
#include <span>

namespace accelscope::host {

/// Holds every other thread of the process still, and has their registers.
///
/// A helper process that shares our memory does it with ptrace. A signal would be simpler, but the
/// program could see it: it interrupts sleeps, and threads may block it.
class PausedThreads {
 public:
  struct Thread {
    std::int32_t id;
    std::int32_t pending_signal;
    user_regs_struct registers;

    [[nodiscard]] std::uintptr_t sp() const;
    [[nodiscard]] std::span<const std::uintptr_t> words() const;
  };

  PausedThreads();
  PausedThreads(const PausedThreads&) = delete;
  PausedThreads& operator=(const PausedThreads&) = delete;
  PausedThreads(PausedThreads&&) = delete;
  PausedThreads& operator=(PausedThreads&&) = delete;
  ~PausedThreads();

  /// False where ptrace is forbidden, or a debugger has it.
  [[nodiscard]] bool has_all() const { return has_all_; }
  [[nodiscard]] std::span<const Thread> threads() const;

 private:
  struct Shared;

  Shared* shared_ = nullptr;
  long helper_ = -1;
  bool has_all_ = false;
};

}  // namespace accelscope::host
