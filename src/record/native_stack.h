#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "record/call_site.h"
#include "record/code_index.h"

namespace accelscope::record {

/// One thread's native stack. All zeros is a stack that has not been walked.
///
/// A walk is a function of where it starts and of the words it reads. So the last one is kept with
/// a list of those words, and a new one stops where it joins that: one comparison for each outer
/// frame, in place of a table look-up and dependent loads.
class NativeStack {
 public:
  static constexpr std::size_t max_depth = 1024;

  struct Frame {
    std::uintptr_t pc;
    std::uintptr_t sp;
    std::uintptr_t cfa;  ///< The caller's `sp`, or 0 if the stack ends here.
    /// Inverted, since the register may hold any pointer, and must not hide a leak.
    std::uintptr_t inverted_fp;
    FrameId id;
    std::uint16_t check_count;  ///< Of this frame and all outside it.
    bool needs_fp;              ///< Whether the walk from here on depends on the frame pointer.
  };

  struct Read {
    const std::uintptr_t* slot;
    std::uintptr_t word;
  };

  void walk(const CallSite& site, CodeIndex& code);

  /// Walks only as far as `slot`, and says whether it found a frame that returns through it. The
  /// frames have no ids.
  bool returns_through(const CallSite& site, const std::uintptr_t* slot, CodeIndex& code);

  /// Of the last walk, outermost first.
  [[nodiscard]] std::span<const Frame> frames() const { return {frames_.data(), depth_}; }
  [[nodiscard]] bool is_cut() const { return cut_; }
  [[nodiscard]] std::uint32_t epoch() const { return epoch_; }
  /// All that it depended on, but for the call site and the code.
  [[nodiscard]] std::span<const Read> reads() const {
    return {checks_.data(), frames_[depth_ - 1].check_count};
  }

 private:
  /// What the step from one frame to its caller read.
  struct Step {
    std::uintptr_t pc;
    std::uintptr_t sp;
    std::uintptr_t cfa;
    std::uintptr_t inverted_fp;
    const std::uintptr_t* cfa_slot;
    const std::uintptr_t* return_slot;
    const std::uintptr_t* fp_slot;
    FrameId id;
    bool uses_fp;
  };

  static bool starts_at(const Frame& frame, const CallSite& site) {
    return frame.pc == site.pc && frame.sp == site.sp &&
           (!frame.needs_fp || frame.inverted_fp == ~site.fp);
  }

  /// Tries the first `count` checks from the inside out, as a walk would read them. Returns how
  /// many there are up to and with the first that fails, which is 0 if none does.
  [[nodiscard, gnu::always_inline]] static std::size_t first_change(const Read* checks,
                                                                    std::size_t count) {
#pragma GCC unroll 4
    for (; count != 0; --count) {
      if (*checks[count - 1].slot != checks[count - 1].word) [[unlikely]] {
        break;
      }
    }
    return count;
  }

  bool take(CallSite& site, const UnwindRule& rule, Step& step);
  void push(const Step& step);
  const std::uintptr_t* readable(std::uintptr_t address);
  bool probe(std::uintptr_t address);

  std::size_t depth_;
  std::uint32_t epoch_;
  bool cut_;
  std::uintptr_t readable_begin_;
  std::uintptr_t readable_end_;
  std::array<Read, 3 * max_depth> checks_;
  std::array<Frame, max_depth> frames_;
  std::array<Step, max_depth> steps_;  ///< Innermost first.
};

}  // namespace accelscope::record
