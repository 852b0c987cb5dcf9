#pragma once

#include <array>
#include <cstdint>

#include "record/definitions.h"
#include "record/fingerprint.h"

namespace accelscope::record {

/// Turns frames into a StackId. A stack is known by a hash of all its frames, so naming one that
/// has been seen takes one look-up. Descending the tree would take a cache miss for each frame.
class StackBuilder {
 public:
  static constexpr std::size_t capacity = 1600;

  void clear() { depth_ = 0; }

  /// Outermost first. `FrameId::none` is left out. Outer frames that are the same as last time cost
  /// one comparison each.
  [[gnu::always_inline]] void push(FrameId frame) {
    if (frame == FrameId::none || depth_ == capacity) return;
    Level& level = levels_[++depth_];
    if (depth_ <= valid_ && level.frame == frame) return;
    level = {mix(levels_[depth_ - 1].hash, row(frame)) | 1U, frame, StackId::none};
    valid_ = depth_;
  }

  [[gnu::always_inline]] StackId name(Definitions& definitions) {
    std::size_t known = depth_;
    for (; known != 0 && levels_[known].stack == StackId::none; --known) {
      Level& level = levels_[known];
      level.stack = definitions.find_stack(level.hash, level.frame);
      if (level.stack != StackId::none) break;
    }
    for (; known != depth_; ++known) {
      Level& level = levels_[known + 1];
      level.stack = definitions.stack(level.hash, levels_[known].stack, level.frame);
    }
    return levels_[depth_].stack;
  }

 private:
  struct Level {
    std::uint64_t hash;
    FrameId frame;
    StackId stack;  ///< None until it is needed.
  };

  std::size_t depth_;
  std::size_t valid_;                       ///< Up to this level, each is on top of the one before.
  std::array<Level, capacity + 1> levels_;  ///< The first is the empty stack, and stays zero.
};

}  // namespace accelscope::record
