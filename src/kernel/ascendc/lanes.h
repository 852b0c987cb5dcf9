#pragma once

// From counts, masks, repeats and strides to the bytes that a vector instruction touches.

#include <span>
#include <string>
#include <vector>

#include "kernel/ascendc/values.h"

namespace accelscope::kernel::ascendc {

struct MaskRegister {
  std::uint64_t low = ~std::uint64_t{0};
  std::uint64_t high = ~std::uint64_t{0};
  bool counts = false;  ///< `low` is the number of elements in all.
};

/// Lanes of one repeat that follow one another.
struct Stretch {
  std::uint32_t repeat;
  std::uint32_t first;
  std::uint32_t count;
};

struct Sweep {
  std::uint32_t lanes = 0;  ///< Of a whole repeat.
  std::uint32_t repeats = 0;
  std::vector<Stretch> stretches;
  std::string objection;  ///< Why the chip has no such instruction, if it has none.
};

/// Leaves the mask as the instruction does, and gives dense operands their strides.
Sweep sweep_of(Instruction& instruction, MaskRegister& mask);

Footprint footprint_of(const Operand& operand, std::span<const Stretch> stretches);

/// Calls `visit(index, repeat, lane)` for each element, in the order of a footprint's values.
void for_each_lane(std::span<const Stretch> stretches, auto visit) {
  std::uint64_t index = 0;
  for (const Stretch& stretch : stretches) {
    for (std::uint32_t lane = stretch.first; lane < stretch.first + stretch.count; ++lane)
      visit(index++, stretch.repeat, lane);
  }
}

/// Calls `visit(stretches)` for each repeat that has any.
void for_each_repeat(std::span<const Stretch> stretches, auto visit) {
  while (!stretches.empty()) {
    std::size_t count = 1;
    while (count < stretches.size() && stretches[count].repeat == stretches[0].repeat) ++count;
    visit(stretches.first(count));
    stretches = stretches.subspan(count);
  }
}

}  // namespace accelscope::kernel::ascendc
