#include "backends/host/stack_roots.h"

#include <alloca.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <cstdlib>
#include <cstring>

namespace accelscope::host {
namespace {

using record::address_of;

constinit record::Next<void(int)> real_exit("exit");
constinit record::Next<void(void*)> real_pthread_exit("pthread_exit");

struct StackBounds {
  std::uintptr_t bottom = 0;
  std::size_t size = 0;

  [[nodiscard]] bool contains(const void* local) const { return address_of(local) - bottom < size; }
};

/// Empty for the main thread, where asking would read /proc.
StackBounds thread_stack() {
  pthread_attr_t attributes;
  if (record::thread_id() == record::process_id() ||
      pthread_getattr_np(pthread_self(), &attributes) != 0) {
    return {};
  }
  void* bottom = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &bottom, &size);
  pthread_attr_destroy(&attributes);
  return {address_of(bottom), size};
}

[[gnu::noinline]] void clear_below(std::size_t bytes) { explicit_bzero(alloca(bytes), bytes); }

/// Copies the thread's live frames to memory that the search will read.
[[gnu::noinline]] void preserve_stack() {
  const StackBounds stack = record::forward(thread_stack);
  const void* here = __builtin_frame_address(0);
  if (!stack.contains(here)) return;
  const std::size_t bytes = stack.bottom + stack.size - address_of(here);
  if (void* copy = record::map_pages(bytes)) std::memcpy(copy, here, bytes);
}

bool searches_for_leaks() {
  return record::start() && record::settings().host == trace::HostMode::all;
}

}  // namespace

void find_live_frames(record::ExitContext& context, record::Recording& recording) {
  const auto frames = recording.native_frames(context.site);
  const bool reaches_start = frames[0].pc - getauxval(AT_ENTRY) < 128;
  if (!reaches_start) {
    context.site.sp = 0;
    return;
  }
  const auto libc = record::LoadedObject::containing(context.site.pc);
  const auto in_libc = [&](const record::NativeStack::Frame& frame) {
    return libc->contains(frame.pc);
  };
  if (libc && libc->symbol("__libc_start_main") != nullptr &&
      std::ranges::all_of(frames.subspan(1), in_libc)) {
    context.site.sp = frames[0].sp;
    context.registers = {};
  }
}

void scrub_dead_stack() {
  // glibc hands all but the nearest 16 KiB back to the kernel, which clears it.
  constexpr std::size_t kept_bytes = std::size_t{24} * 1024;
  constexpr std::size_t margin = 4096;
  const StackBounds stack = thread_stack();
  const std::size_t room = address_of(&stack) - stack.bottom;
  if (stack.contains(&stack) && room > 2 * margin) clear_below(std::min(kept_bytes, room - margin));
}

}  // namespace accelscope::host

using namespace accelscope::host;

extern "C" {

/// libc's frames, which come next, then start clean.
ACCELSCOPE_EXPORT void exit(int status) noexcept {
  auto* real = real_exit.get();
  if (searches_for_leaks()) clear_below(1024);
  real(status);
  __builtin_unreachable();
}

/// This is how Python ends a daemon thread in the middle of a call, whose blocks are no leak.
ACCELSCOPE_EXPORT void pthread_exit(void* result) {
  __builtin_unwind_init();  // Puts the registers on the stack.
  if (searches_for_leaks() && accelscope::record::is_tearing_down()) preserve_stack();
  real_pthread_exit(result);
  __builtin_unreachable();
}
}
