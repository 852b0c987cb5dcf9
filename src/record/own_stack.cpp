#include "record/own_stack.h"

#include <sys/auxv.h>

#include <cerrno>

#include "record/system.h"

namespace accelscope::record {
namespace {

/// In a child that another than the first thread forked, this is out of reach.
std::uintptr_t top_of_stack() {
  // glibc puts a new thread's static TLS there, and the kernel the first thread's random bytes.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local char in_static_tls = 0;
  return thread_id() == process_id() ? getauxval(AT_RANDOM) : address_of(&in_static_tls);
}

}  // namespace

/// The kernel copies the signal set in before it rejects the invalid `how`.
bool kernel_can_read(std::uintptr_t address) {
  return address >= smallest_page &&
         system_call(SYS_rt_sigprocmask, -1, address, nullptr, 8) != -EFAULT;
}

/// A guard page or a gap parts any other stack from this one.
bool OwnStack::grow(std::uintptr_t sp) {
  if (end_ == 0) begin_ = end_ = top_of_stack();
  if (end_ - sp - 1 >= reach) return false;
  while (begin_ > sp) {
    const std::uintptr_t page = (begin_ - 1) & ~(smallest_page - 1);
    if (!kernel_can_read(page)) return false;
    begin_ = page;
  }
  return true;
}

}  // namespace accelscope::record
