#include "backends/host/paused_threads.h"

#include <dirent.h>
#include <elf.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "record/system.h"

namespace accelscope::host {

using record::system_call;

/// The helper has no thread-local storage of its own, so it makes raw system calls only.
struct PausedThreads::Shared {
  /// The kernel sets this to `gone` when the helper ends, however it ends.
  enum Phase : std::int32_t { gone = 0, starting, pausing, paused, releasing };

  std::atomic<Phase> phase;
  std::int32_t process;
  std::int32_t caller;
  bool missed_one;
  std::size_t count;
  std::array<Thread, 16384> threads;
  alignas(16) std::array<char, std::size_t{64} * 1024> stack;

  void announce(Phase from, Phase next) {
    phase.compare_exchange_strong(from, next);
    system_call(SYS_futex, &phase, FUTEX_WAKE, 1);
  }

  void wait_while(Phase current) {
    while (phase.load() == current) system_call(SYS_futex, &phase, FUTEX_WAIT, current, nullptr);
  }

  [[nodiscard]] bool is_dead(std::int32_t id) const {
    record::FixedText<64> path;
    path << "/proc/" << process << "/task/" << id << "/statm";
    char first = '0';
    record::Descriptor(path.c_str(), O_RDONLY).read_at(0, &first, 1);
    return first == '0';
  }

  bool pause(std::int32_t id) {
    const std::span known(threads.data(), count);
    if (id == caller || std::ranges::find(known, id, &Thread::id) != known.end()) return false;
    if (count == threads.size() || system_call(SYS_ptrace, PTRACE_SEIZE, id) != 0) {
      missed_one = missed_one || !is_dead(id);
      return false;
    }
    int status = 0;
    system_call(SYS_ptrace, PTRACE_INTERRUPT, id);
    if (system_call(SYS_wait4, id, &status, __WALL) != id || !WIFSTOPPED(status)) return false;
    Thread& thread = threads[count++];
    thread.id = id;
    thread.pending_signal = status >> 16 == 0 ? WSTOPSIG(status) : 0;
    iovec registers{&thread.registers, sizeof thread.registers};
    system_call(SYS_ptrace, PTRACE_GETREGSET, id, NT_PRSTATUS, &registers);
#if defined(__x86_64__)
    // Most calls restart by themselves after a stop. epoll_wait and a few more have to be told to.
    constexpr long restart_unless_handled = -514;  // ERESTARTNOHAND
    if (static_cast<long>(thread.registers.orig_rax) >= 0 &&
        static_cast<long>(thread.registers.rax) == -EINTR) {
      system_call(SYS_ptrace, PTRACE_POKEUSER, id, offsetof(user_regs_struct, rax),
                  restart_unless_handled);
    }
#endif
    return true;
  }

  /// Whether it found any thread that was still running, and so might have started another.
  bool pause_listed() {
    record::FixedText<32> path;
    path << "/proc/" << process << "/task";
    const record::Descriptor tasks(path.c_str(), O_RDONLY | O_DIRECTORY);
    missed_one = missed_one || tasks.error() != 0;
    bool found = false;
    alignas(dirent64) std::array<char, 4096> listing{};
    long bytes = 0;
    while ((bytes = system_call(SYS_getdents64, tasks.number(), &listing, listing.size())) > 0) {
      for (const char* at = listing.data(); at < listing.data() + bytes;) {
        const std::string_view name(at + offsetof(dirent64, d_name));
        std::int32_t id = 0;
        std::from_chars(name.begin(), name.end(), id);
        found = (id != 0 && pause(id)) || found;
        at +=
            record::load_from<std::uint16_t>(record::address_of(at) + offsetof(dirent64, d_reclen));
      }
    }
    return found;
  }

  static int run_helper(void* argument) {
    Shared& shared = *static_cast<Shared*>(argument);
    system_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (system_call(SYS_getppid) != shared.process) return 0;
    shared.wait_while(starting);
    while (shared.pause_listed()) {
    }
    shared.announce(pausing, paused);
    shared.wait_while(paused);
    for (const Thread& thread : std::span(shared.threads.data(), shared.count)) {
      system_call(SYS_ptrace, PTRACE_DETACH, thread.id, nullptr, thread.pending_signal);
    }
    return 0;
  }
};

std::uintptr_t PausedThreads::Thread::sp() const {
#if defined(__x86_64__)
  return registers.rsp;
#else
  return registers.sp;
#endif
}

std::span<const std::uintptr_t> PausedThreads::Thread::words() const {
  return {reinterpret_cast<const std::uintptr_t*>(&registers),
          sizeof registers / sizeof(std::uintptr_t)};
}

PausedThreads::PausedThreads() {
  struct stat tasks{};
  has_all_ = system_call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 &&
             tasks.st_nlink == 3;
  if (has_all_) return;
  shared_ = static_cast<Shared*>(record::map_pages(sizeof(Shared)));
  if (shared_ == nullptr) return;
  shared_->phase = Shared::starting;
  shared_->process = record::process_id();
  shared_->caller = record::thread_id();

  // The helper must not run the program's signal handlers.
  const std::uint64_t all_signals = UINT64_MAX;
  std::uint64_t old_signals = 0;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &old_signals, sizeof old_signals);
  helper_ = clone(Shared::run_helper, shared_->stack.end(),
                  CLONE_VM | CLONE_FILES | CLONE_UNTRACED | CLONE_CHILD_CLEARTID, shared_, nullptr,
                  nullptr, &shared_->phase);
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &old_signals, nullptr, sizeof old_signals);
  if (helper_ < 0) return;

  system_call(SYS_prctl, PR_SET_PTRACER, helper_);
  shared_->announce(Shared::starting, Shared::pausing);
  shared_->wait_while(Shared::pausing);
  has_all_ = shared_->phase == Shared::paused && !shared_->missed_one;
}

PausedThreads::~PausedThreads() {
  if (helper_ >= 0) {
    shared_->announce(Shared::paused, Shared::releasing);
    while (system_call(SYS_wait4, helper_, nullptr, __WALL) == -EINTR) {
    }
  }
  if (shared_ != nullptr) system_call(SYS_munmap, shared_, sizeof *shared_);
}

std::span<const PausedThreads::Thread> PausedThreads::threads() const {
  if (shared_ == nullptr) return {};
  return {shared_->threads.data(), shared_->count};
}

}  // namespace accelscope::host
