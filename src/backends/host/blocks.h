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
  /// Smaller blocks are not recorded. It is 0 until the recorder has started.
  std::atomic<std::size_t> smallest_recorded{0};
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

/// Records a call that failed with `error`, if that means want of memory.
[[gnu::cold]] void write_failure(int error, std::size_t bytes, const record::CallSite& site);

// These take the call site in parts, since a struct of three words would travel through memory.
void note_allocation(const void* block, std::size_t bytes, std::uintptr_t pc, std::uintptr_t sp,
                     std::uintptr_t fp);
bool note_free(const void* block, std::uintptr_t pc, std::uintptr_t sp, std::uintptr_t fp);

// The two below are inlined into a hook, so that `caller()` is the hook's caller. By default nearly
// every call is of no interest, and they let it pass with no more code than it takes to know that.

[[gnu::always_inline]] inline void* after_allocate(void* block, std::size_t bytes) {
  // A failed tensor allocation that never reached the allocator allocates its exception next.
  claimed_bytes = 0;
  if (block == nullptr || bytes >= state.smallest_recorded.load(std::memory_order_relaxed) ||
      state.large_blocks.contains(record::address_of(block))) [[unlikely]] {
    const auto [pc, sp, fp] = record::caller();
    note_allocation(block, bytes, pc, sp, fp);
  }
  return block;
}

/// Whether the free was one to record.
[[gnu::always_inline]] inline bool before_free(const void* block) {
  if (state.smallest_recorded.load(std::memory_order_relaxed) == 0 || record::is_watching() ||
      state.large_blocks.contains(record::address_of(block))) [[unlikely]] {
    const auto [pc, sp, fp] = record::caller();
    return block != nullptr && note_free(block, pc, sp, fp);
  }
  return false;
}

extern constinit record::Next<void*(std::size_t)> real_malloc;
extern constinit record::Next<void(void*)> real_free;
extern constinit record::Next<int(void**, std::size_t, std::size_t)> real_posix_memalign;

}  // namespace accelscope::host
