#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "memory/tags.h"

namespace accelscope::memory {

/// One pool's table, as a checkpoint has it. What follows from the live blocks is left out.
struct CarriedBlocks {
  struct Site {
    StackId stack = StackId::none;
    Usage at_peak;
    std::array<std::uint64_t, 2> freed_in{};
    bool makes_arenas = false;
  };

  struct Tagged {
    std::uint32_t site = 0;
    Tag tag;
    Usage at_peak;
  };

  /// A list for each field, since like values compress better apart.
  struct Columns {
    std::vector<std::uint64_t> steps;  ///< From the address before, as zigzag.
    std::vector<std::uint64_t> sizes;
    std::vector<std::uint32_t> sites;
    std::vector<std::uint32_t> extras;  ///< A live block's tag, or the stack that freed one.
    std::vector<std::uint32_t> ages;
    std::vector<std::uint8_t> flags;
  };

  enum Flag : std::uint8_t { mapping = 1, handle = 2, doubtful = 4 };

  /// They tell a second free from a wild one, and let a free that has yet to fail be undone.
  static constexpr std::size_t most_freed = 4096;

  std::vector<Site> sites;
  std::vector<Tagged> tags;  ///< From row 1.
  Columns freed;             ///< The last ones, in the order they were freed.
  Columns live;              ///< By address.
};

}  // namespace accelscope::memory
