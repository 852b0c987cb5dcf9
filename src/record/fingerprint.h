#pragma once

// Hashes that stand for a whole stack. Two stacks share one by a chance of about 2^-60.

#include <array>
#include <cstddef>
#include <cstdint>

namespace accelscope::record {

inline constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15U;

/// Both halves of the product count, so that each bit of the input reaches all of the result.
[[gnu::always_inline]] constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word,
                                                   std::uint32_t tag = 0) {
  const auto product = static_cast<__uint128_t>(hash ^ word ^ 0xa076'1d64'78bd'642fU) *
                       (golden_ratio + 2 * std::uint64_t{tag});
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

template <std::size_t Count>
constexpr std::array<std::uint64_t, Count> odd_weights() {
  std::array<std::uint64_t, Count> weights{};
  std::uint64_t state = 0;
  for (std::uint64_t& weight : weights) {
    state = mix(mix(state, 1), 2);
    weight = state | 1U;
  }
  return weights;
}

}  // namespace accelscope::record
