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

  /// False if the thread runs no interpreted code.
  bool walk(const Interpreter& interpreter, bool freeing) {
    depth_ = interpreter.walk(walked_, freeing);
    return depth_ != 0;
  }

  /// Of the last walk, innermost first.
  [[nodiscard]] std::span<const ScriptFrame> frames() const {
    return {walked_.data(), std::min(depth_, max_depth)};
  }
  [[nodiscard]] bool is_cut() const { return depth_ > max_depth; }

  /// Names the last walk. Outer frames that are the same as last time cost one comparison each.
  StackId intern(const Interpreter& interpreter, ScriptIndex& index, Definitions& definitions);

 private:
  struct Named {
    std::uint64_t key;
    std::uint32_t tag;
    StackId stack;
  };

  std::size_t depth_;
  std::size_t named_depth_;
  std::array<Named, max_depth> named_;  ///< Outermost first.
  std::array<ScriptFrame, max_depth + 1> walked_;
};

}  // namespace accelscope::record
