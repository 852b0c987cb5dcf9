#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace accelscope::memory {

enum class Move : std::uint8_t { both, first_only, second_only };

/// The moves that walk through both sequences, taking equal items together.
///
/// With at most `reach` one-sided items, no walk has fewer. Beyond that it settles for the walk
/// that has come furthest and starts again from there, so time stays within `reach` times the
/// length, and working memory within `reach` squared.
std::vector<Move> align(std::span<const std::uint64_t> first, std::span<const std::uint64_t> second,
                        std::size_t reach = 1024);

}  // namespace accelscope::memory
