#pragma once

// What all of the host's hooks share.

#include <atomic>
#include <cerrno>
#include <cstddef>

#include "backends/host/allocator.h"
#include "backends/host/early_blocks.h"
#include "backends/host/host.h"
#include "backends/host/large_blocks.h"
#include "backends/host/watched_blocks.h"
#include "record/recording.h"

namespace accelscope::host {

struct HostState {
  PoolId pool = PoolId::none;
  std::atomic<bool> others_have_mappings{false};
  std::atomic<ClaimFailure*> on_claim_failure{nullptr};
  Allocator allocator;
  LargeBlocks large_blocks;
};

extern constinit HostState state;

/// See `claim_next_allocation`.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local std::size_t claimed_bytes;

/// What to record of the call that a hook is handling.
[[gnu::always_inline]] inline trace::HostMode mode() {
  return !record::is_nested() && record::start() ? record::settings().host : trace::HostMode::off;
}

void write_block(trace::EventKind kind, std::uintptr_t address, std::size_t bytes,
                 const record::CallSite& site);
void write_free(std::uintptr_t address, const record::CallSite& site);

/// Records a call that failed with `error`, if that means want of memory.
[[gnu::cold]] void write_failure(int error, std::size_t bytes, const record::CallSite& site);

// The two below are inlined into a hook, so that `caller()` is the hook's caller.

[[gnu::always_inline]] inline void* after_allocate(void* block, std::size_t bytes) {
  // A failed tensor allocation that never reached the allocator allocates its exception next.
  claimed_bytes = 0;
  if (block == nullptr) [[unlikely]] {
    write_failure(errno, bytes, record::caller());
    return nullptr;
  }
  const trace::HostMode wanted = mode();
  const std::uintptr_t address = record::address_of(block);
  if (wanted == trace::HostMode::off) {
    if (is_early()) add_early_block(address, bytes, record::caller().pc);
    return block;
  }
  if (wanted == trace::HostMode::large &&
      (bytes < trace::large_block_bytes || !state.large_blocks.add(address))) {
    state.large_blocks.forget(address);
    return block;
  }
  write_block(trace::EventKind::allocate, address, bytes, record::caller());
  return block;
}

/// Whether the free was one to record.
[[gnu::always_inline]] inline bool before_free(const void* block) {
  if (block == nullptr) return false;
  if (record::is_watching()) [[unlikely]] {
    end_watches_in(block, record::caller());
  }
  const trace::HostMode wanted = mode();
  const std::uintptr_t address = record::address_of(block);
  if (wanted == trace::HostMode::off && is_early()) remove_early_block(address);
  if (wanted == trace::HostMode::off ||
      (wanted == trace::HostMode::large && !state.large_blocks.contains(address))) {
    return false;
  }
  write_free(address, record::caller());
  return true;
}

extern constinit record::Next<void*(std::size_t)> real_malloc;
extern constinit record::Next<void(void*)> real_free;
extern constinit record::Next<int(void**, std::size_t, std::size_t)> real_posix_memalign;

}  // namespace accelscope::host
