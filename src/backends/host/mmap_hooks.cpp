#include <sys/mman.h>

#include <cstdarg>

#include "backends/host/blocks.h"

namespace accelscope::host {
namespace {

using record::address_of;
using trace::EventKind;
using trace::HostMode;

constinit record::Next<void*(void*, std::size_t, int, int, int, off_t)> real_mmap("mmap");
constinit record::Next<int(void*, std::size_t)> real_munmap("munmap");
constinit record::Next<void*(void*, std::size_t, std::size_t, int, ...)> real_mremap("mremap");

constinit record::Next<void*(std::intptr_t)> real_sbrk("sbrk");

std::size_t whole_pages(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  return (bytes + page - 1) & ~(page - 1);
}

/// The allocator's mappings hold the blocks that are recorded, and must not be counted again.
bool is_allocators(const record::CallSite& site) {
  state.allocator.identify();
  return !state.allocator.is_glibc() && state.allocator.has_address(site.pc);
}

bool is_wanted(std::size_t bytes) {
  const HostMode wanted = mode();
  return wanted == HostMode::all ||
         (wanted == HostMode::large && bytes >= trace::large_block_bytes);
}

/// Any size may cut into a recorded mapping. False if the call is bound to fail or is not recorded.
bool before_unmap(const void* start, std::size_t bytes) {
  const std::uintptr_t address = address_of(start);
  if (bytes == 0 || whole_pages(address) != address) return false;
  state.allocator.remove_mapping(address, address + whole_pages(bytes));
  if (mode() == HostMode::off && (record::is_nested() || !state.others_have_mappings)) return false;
  record::Recording recording;
  if (!recording) return false;
  recording.write({.address = address, .value = whole_pages(bytes), .kind = EventKind::unmap});
  return true;
}

/// Runtimes ask for addresses, or for huge pages, only to learn whether they can have them.
[[gnu::cold]] void fail_mapping(std::size_t bytes, int protection, int flags,
                                const record::CallSite& site) {
  const int error = errno;
  constexpr int probing = MAP_NORESERVE | MAP_HUGETLB | MAP_FIXED | MAP_FIXED_NOREPLACE;
  if ((flags & (MAP_ANONYMOUS | probing)) == MAP_ANONYMOUS && protection != PROT_NONE &&
      claimed_bytes == 0 && !is_allocators(site)) {
    write_failure(error, bytes, site);
  }
  errno = error;
}

[[gnu::always_inline]] inline void* map(void* hint, std::size_t bytes, int protection, int flags,
                                        int descriptor, off_t offset) {
  void* start = real_mmap(hint, bytes, protection, flags, descriptor, offset);
  if (start == MAP_FAILED) [[unlikely]] {
    fail_mapping(bytes, protection, flags, record::caller());
    return start;
  }
  // The range stays the caller's throughout, so this release can be written after the call.
  if ((flags & MAP_FIXED) != 0) before_unmap(start, bytes);
  if ((flags & MAP_ANONYMOUS) == 0) return start;
  const record::CallSite site = record::caller();
  if (is_allocators(site)) {
    state.allocator.add_mapping(address_of(start), address_of(start) + whole_pages(bytes));
  } else if (protection != PROT_NONE && claimed_bytes == 0 && is_wanted(bytes)) {
    // PROT_NONE only reserves addresses, often terabytes of them.
    write_block(EventKind::map, address_of(start), bytes, site);
  }
  return start;
}

}  // namespace
}  // namespace accelscope::host

using namespace accelscope;
using namespace accelscope::host;

extern "C" {

ACCELSCOPE_EXPORT void* mmap(void* addr, size_t len, int prot, int flags, int fd,
                             off_t offset) noexcept {
  return map(addr, len, prot, flags, fd, offset);
}

ACCELSCOPE_EXPORT void* mmap64(void* addr, size_t len, int prot, int flags, int fd,
                               off64_t offset) noexcept {
  return map(addr, len, prot, flags, fd, offset);
}

ACCELSCOPE_EXPORT int munmap(void* addr, size_t len) noexcept {
  if (record::is_watching()) record::end_watches_in(address_of(addr), len, record::caller());
  before_unmap(addr, len);
  return real_munmap(addr, len);
}

ACCELSCOPE_EXPORT void* sbrk(intptr_t delta) noexcept {
  if (delta > 0 && !is_allocators(record::caller())) state.allocator.share_brk_heap();
  return real_sbrk(delta);
}

ACCELSCOPE_EXPORT void* mremap(void* addr, size_t old_len, size_t new_len, int flags,
                               ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  void* target = va_arg(rest, void*);
  va_end(rest);

  const bool recorded = before_unmap(addr, old_len);
  void* start = real_mremap(addr, old_len, new_len, flags, target);
  if (recorded && state.pool != PoolId::none) {
    // Only the ledger knows whether the old range was anonymous. On failure it is still there.
    const bool moved = start != MAP_FAILED;
    write_block(EventKind::remap, address_of(moved ? start : addr), moved ? new_len : old_len,
                record::caller());
  }
  return start;
}
}
