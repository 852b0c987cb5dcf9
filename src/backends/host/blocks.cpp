#include "backends/host/blocks.h"

namespace accelscope::host {
namespace {

using trace::EventKind;
using trace::HostMode;

[[gnu::always_inline]] inline void write(EventKind kind, std::uintptr_t address, std::size_t bytes,
                                         const record::CallSite& site) {
  record::Recording recording;
  if (!recording) return;
  // A line that makes large blocks may also need a new arena for small objects. An empty label
  // keeps those two apart as sites, and shows nowhere.
  const bool is_arena = kind == EventKind::map && bytes == trace::arena_bytes;
  const FrameId top =
      is_arena ? record::Recording::definitions().label_frame("", "", "") : FrameId::none;
  // The caller tells the interpreter's own blocks from those it allocates on request.
  const StackId stack = recording.stack(
      {.site = site, .top = top, .with_caller = record::settings().host == HostMode::all});
  recording.write(
      {.address = address, .value = bytes, .stack = stack, .pool = state.pool, .kind = kind});
}

}  // namespace

void write_block(EventKind kind, std::uintptr_t address, std::size_t bytes,
                 const record::CallSite& site) {
  write(kind, address, bytes, site);
}

void write_failure(int error, std::size_t bytes, const record::CallSite& site) {
  if (error != ENOMEM || bytes == 0 || mode() == HostMode::off) return;
  // The caller may be an allocator that holds its lock, and there is no memory for a thread anyway.
  record::this_thread.may_start_thread = false;
  write_block(EventKind::out_of_memory, 0, bytes, site);
}

void note_allocation(const void* block, std::size_t bytes, std::uintptr_t pc, std::uintptr_t sp,
                     std::uintptr_t fp) {
  if (block == nullptr) return write_failure(errno, bytes, {pc, sp, fp});
  const HostMode wanted = mode();
  const std::uintptr_t address = record::address_of(block);
  if (wanted == HostMode::off) {
    if (is_early()) add_early_block(address, bytes, pc);
  } else if (wanted == HostMode::large &&
             (bytes < trace::large_block_bytes || !state.large_blocks.add(address))) {
    state.large_blocks.forget(address);
  } else {
    write(EventKind::allocate, address, bytes, {pc, sp, fp});
  }
}

bool note_free(const void* block, std::uintptr_t pc, std::uintptr_t sp, std::uintptr_t fp) {
  if (record::is_watching()) [[unlikely]] {
    end_watches_in(block, {pc, sp, fp});
  }
  const HostMode wanted = mode();
  const std::uintptr_t address = record::address_of(block);
  if (wanted == HostMode::off && is_early()) remove_early_block(address);
  if (wanted == HostMode::off ||
      (wanted == HostMode::large && !state.large_blocks.contains(address))) {
    return false;
  }
  if (record::Recording recording; recording) {
    recording.write({.address = address,
                     .stack = recording.stack({.site = {pc, sp, fp}, .freeing = true}),
                     .pool = state.pool,
                     .kind = EventKind::free});
  }
  return true;
}

}  // namespace accelscope::host
