#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "record/definitions.h"

namespace accelscope::record {

/// Turns frames into a StackId. A stack is known by a hash of all its frames, so naming one that
/// has been seen takes one look-up. Descending the tree would take a cache miss for each frame.
class StackBuilder {
 public:
  static constexpr std::size_t capacity = 800;

  void clear() { depth_ = 0; }

  /// Outermost first. `FrameId::none` is left out.
  [[gnu::always_inline]] void push(FrameId frame) {
    if (frame == FrameId::none || depth_ == capacity) return;
    const std::uint64_t outer = levels_[depth_].hash;
    levels_[++depth_] = {(std::rotl(outer, 29) ^ row(frame)) * 0x9e37'79b9'7f4a'7c15U | 1U, frame};
  }

  [[gnu::always_inline]] StackId name(Definitions& definitions) const {
    std::size_t known = depth_;
    StackId stack = StackId::none;
    for (; known != 0; --known) {
      stack = definitions.find_stack(levels_[known].hash, levels_[known].frame);
      if (stack != StackId::none) break;
    }
    while (known++ != depth_) {
      stack = definitions.stack(levels_[known].hash, stack, levels_[known].frame);
    }
    return stack;
  }

 private:
  struct Level {
    std::uint64_t hash;
    FrameId frame;
  };

  std::size_t depth_;
  std::array<Level, capacity + 1> levels_;  ///< The first is the empty stack, and stays zero.
};

}  // namespace accelscope::record
