#pragma once

#include <cstdint>
#include <ctime>

namespace accelscope::trace {

/// What a raw trace's timestamps count. One trace uses one clock in all its processes.
enum class Clock : std::uint32_t {
  monotonic = 0,  ///< Nanoseconds of CLOCK_MONOTONIC.
  tsc = 1,        ///< x86 time-stamp ticks, where the kernel vouches that all cores agree.
};

inline std::uint64_t nanoseconds_of(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(now.tv_nsec);
}

/// A reading that is only known to follow this thread's earlier ones.
inline std::uint64_t read_clock([[maybe_unused]] Clock clock) {
#if defined(__x86_64__)
  if (clock == Clock::tsc) [[likely]] {
    return __builtin_ia32_rdtsc();
  }
#endif
  return nanoseconds_of(CLOCK_MONOTONIC);
}

/// A reading that is strictly greater than every ordered reading that happened before it, on any
/// thread. Events are merged by this alone.
inline std::uint64_t read_clock_ordered([[maybe_unused]] Clock clock) {
#if defined(__x86_64__)
  if (clock == Clock::tsc) [[likely]] {
    // Unfenced, the reading could run ahead of the load that saw another thread's work.
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
  }
#endif
  // Arm counters tick every 10 to 40 ns, long enough for two threads to tie. Staying until the
  // next tick rules that out. The bound is for clocks too coarse to wait for.
  const std::uint64_t now = nanoseconds_of(CLOCK_MONOTONIC);
  for (int tries = 0; tries < 64 && nanoseconds_of(CLOCK_MONOTONIC) == now; ++tries) {
  }
  return now;
}

/// Turns clock readings into nanoseconds since the trace began.
struct TimeScale {
  std::uint64_t origin = 0;
  double nanoseconds_per_tick = 1;

  [[nodiscard]] std::uint64_t nanoseconds(std::uint64_t ticks) const {
    const auto elapsed = static_cast<std::int64_t>(ticks - origin);
    const double scaled = static_cast<double>(elapsed) * nanoseconds_per_tick;
    // Written so that a damaged rate, even NaN, still converts.
    return scaled > 0 && scaled < 9e18
               ? static_cast<std::uint64_t>(static_cast<std::int64_t>(scaled))
               : 0;
  }
};

}  // namespace accelscope::trace
