#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace accelscope::memory {

/// A climb that was never given back, and that had not stopped or tailed off by the end.
struct Climb {
  std::size_t first = 0;  ///< The first and the last sample that rose.
  std::size_t last = 0;
  std::size_t rises = 0;
};

/// The fewest steps in which a climb can be told from warming up.
inline constexpr std::size_t least_steps = 5;
inline constexpr std::size_t least_windows = 9;

/// `floors` has the least that was held during each step, or each window.
std::optional<Climb> find_climb(std::span<const std::uint64_t> floors, bool by_steps);

}  // namespace accelscope::memory
