#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "record/interpreter.h"
#include "record/shared_map.h"

namespace accelscope::record {

/// The lines of interpreted code that the process has met, shared by all its threads.
class ScriptIndex {
 public:
  FrameId at(const ScriptFrame& frame, const Interpreter& interpreter, Definitions& definitions);

 private:
  SharedMap<FrameId, 18> frames_;
  SpinLock lock_;
};

/// One thread's interpreted stack. All zeros is a stack that has not been walked.
class ScriptStack {
 public:
  static constexpr std::size_t max_depth = 512;

  struct Frame : ScriptFrame {
    FrameId id;
  };

  /// False if the thread runs no interpreted code. Outer frames that are the same as last time cost
  /// one comparison each.
  bool walk(const Interpreter& interpreter, bool freeing, ScriptIndex& index,
            Definitions& definitions);

  /// Of the last walk, outermost first.
  [[nodiscard]] std::span<const Frame> frames() const { return {frames_.data(), depth_}; }
  [[nodiscard]] bool is_cut() const { return cut_; }

 private:
  std::size_t depth_;
  bool cut_;
  std::array<Frame, max_depth> frames_;
  std::array<ScriptFrame, max_depth + 1> walked_;
};

}  // namespace accelscope::record
