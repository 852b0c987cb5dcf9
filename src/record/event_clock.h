#pragma once

#include <atomic>
#include <cstdint>

#include "record/system.h"
#include "trace/clock.h"

namespace accelscope::record {

/// Stamps a process's events so that one that depends on another always has the later time.
///
/// Across threads that takes a fenced reading, which costs twice a plain one. But most of the time
/// one thread does all the allocating, so a thread may claim to be the only one. Any other thread
/// ends the claim after its own stamp and before it returns to the program, so whoever sees that
/// thread's work also sees that the claim is over. All zeros is a clock that nobody has claimed.
class EventClock {
 public:
  [[gnu::always_inline]] std::uint64_t stamp(const void* writer, trace::Clock clock) {
    const bool alone =
        clock == trace::Clock::tsc && sole_writer_.load(std::memory_order_acquire) == writer;
    const std::uint64_t time = alone ? trace::read_clock(clock) : read_ordered(clock);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const void* claimant = sole_writer_.load(std::memory_order_relaxed);
    if (claimant != writer && claimant != nullptr) [[unlikely]] {
      sole_writer_.store(nullptr);
    }
    return time;
  }

  /// For now and then, since a claim that fails costs every thread a cache miss.
  void claim(const void* writer) {
    sole_writer_.store(writer);
    // A stamp that missed the claim was in flight when it was made. This outlasts it.
    system_call(SYS_getpid);
  }

 private:
  /// Out of line, since its loop would cost every hook some registers.
  [[gnu::noinline]] static std::uint64_t read_ordered(trace::Clock clock) {
    return trace::read_clock_ordered(clock);
  }

  alignas(64) std::atomic<const void*> sole_writer_{nullptr};
};

}  // namespace accelscope::record
