// Tells a process that exited from one that was killed.

#include <cstdlib>

#include "record/recorder.h"

namespace accelscope::record {
namespace {

constinit Next<void(int)> real_exit_now("_exit");
constinit Next<void(int)> real_quick_exit("quick_exit");

[[gnu::always_inline]] inline void exit_from_caller(int status, bool orderly = false) {
  // Only registers that calls preserve can still hold a pointer of the program's.
  std::array<std::uintptr_t, 11> registers{};
#if defined(__x86_64__)
  asm volatile(
      "mov %%rbx, (%0); mov %%r12, 8(%0); mov %%r13, 16(%0); mov %%r14, 24(%0); mov %%r15, 32(%0)"
      :
      : "a"(registers.data())
      : "memory");
#else
  register std::uintptr_t* out asm("x9") = registers.data();
  asm volatile(
      "stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32];"
      "stp x25, x26, [%0, 48]; stp x27, x28, [%0, 64]"
      :
      : "r"(out)
      : "memory");
#endif
  const CallSite site = caller();
  registers.back() = site.fp;
  note_exit(status, {.site = site, .registers = registers, .may_list_objects = orderly});
}

/// Handlers run last to first, and the loader registers its own, which runs every library's
/// destructors, only after all constructors. So this one sees the program's final state.
[[gnu::constructor]] void watch_for_exit() {
  if (!start()) return;
  on_exit([](int status, void* /*argument*/) { exit_from_caller(status, true); }, nullptr);
}

}  // namespace
}  // namespace accelscope::record

using namespace accelscope::record;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): libc's names.
extern "C" {

ACCELSCOPE_EXPORT void _exit(int status) {
  exit_from_caller(status);
  real_exit_now(status);
  __builtin_unreachable();
}

ACCELSCOPE_EXPORT void _Exit(int status) noexcept {
  exit_from_caller(status);
  real_exit_now(status);
  __builtin_unreachable();
}

ACCELSCOPE_EXPORT void quick_exit(int status) noexcept {
  exit_from_caller(status);
  real_quick_exit(status);
  __builtin_unreachable();
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
