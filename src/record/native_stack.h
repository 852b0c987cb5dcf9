#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "record/call_site.h"
#include "record/code_index.h"

namespace accelscope::record {

/// One thread's native stack. All zeros is a stack that has not been walked.
///
/// Consecutive stacks share most of their outer frames. The last walk is kept with the address of
/// each word it read. When a new walk reaches a frame of the old one and those words are unchanged,
/// walking on would give the same frames, so they are reused along with their StackIds.
class NativeStack {
 public:
  static constexpr std::size_t max_depth = 256;

  struct Frame {
    std::uintptr_t pc;
    std::uintptr_t sp;
    std::uintptr_t fp;           ///< 0 if the step from this frame does not depend on it.
    std::uintptr_t return_slot;  ///< 0 if the stack ends here.
    std::uintptr_t return_word;
    std::uintptr_t fp_slot;  ///< 0 if the caller's frame pointer is still in its register.
    FrameId id;
    StackId stack;
  };

  void walk(const CallSite& site, CodeIndex& code);

  /// Of the last walk, outermost first.
  [[nodiscard]] std::span<const Frame> frames() const { return {frames_.data(), depth_}; }
  [[nodiscard]] bool is_cut() const { return cut_; }

  /// Names the last walk.
  StackId intern(Definitions& definitions);

 private:
  [[nodiscard]] std::size_t first_changed(std::size_t count, std::uintptr_t fp) const;
  bool step(CallSite& site, const UnwindRule& rule, Frame& frame);
  bool can_read(std::uintptr_t address);

  std::size_t depth_;
  std::size_t interned_;  ///< How many of the outer frames have their `stack`.
  std::uint32_t epoch_;
  bool cut_;
  std::uintptr_t readable_begin_;
  std::uintptr_t readable_end_;
  std::array<Frame, max_depth> frames_;
  std::array<Frame, max_depth> fresh_;  ///< Innermost first.
};

}  // namespace accelscope::record
