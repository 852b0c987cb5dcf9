#include "record/native_stack.h"

#include <cerrno>

namespace accelscope::record {
namespace {

constexpr std::uintptr_t page = 4096;
constexpr std::uintptr_t max_frame_bytes = std::uintptr_t{64} << 20U;
constexpr std::uintptr_t never_equal = 1;  ///< No frame pointer is odd.

std::uintptr_t word_at(std::uintptr_t address) { return load_from<std::uintptr_t>(address); }

std::uintptr_t plus(std::uintptr_t address, std::int32_t offset) {
  return address + static_cast<std::uintptr_t>(offset);
}

/// The kernel copies the signal set in before it rejects the invalid `how`.
bool kernel_can_read(std::uintptr_t address) {
  return address >= page && system_call(SYS_rt_sigprocmask, -1, address, nullptr, 8) != -EFAULT;
}

}  // namespace

/// The count of frames, from the outermost, up to and with the innermost one whose step would now
/// go differently; 0 if there is none. It reads just what a real walk would read.
[[gnu::always_inline]] inline std::size_t NativeStack::first_changed(std::size_t count,
                                                                     std::uintptr_t fp) const {
  for (; count != 0; --count) {
    const Frame& frame = frames_[count - 1];
    if (frame.fp != 0 && frame.fp != fp) break;
    if (frame.return_slot != 0 && word_at(frame.return_slot) != frame.return_word) break;
    if (frame.fp_slot != 0) fp = word_at(frame.fp_slot);
  }
  return count;
}

/// Unwind tables can be wrong, as at the bottom of a fiber's stack, and must not crash the program.
[[gnu::always_inline]] inline bool NativeStack::can_read(std::uintptr_t address) {
  if (address % sizeof address != 0) return false;
  if (address - readable_begin_ < readable_end_ - readable_begin_) [[likely]] {
    return true;
  }
  const std::uintptr_t start = address & ~(page - 1);
  if (!kernel_can_read(start)) return false;
  // The range grows only over pages that were tried, or else moves to the new stack.
  constexpr std::uintptr_t reach = 256 * page;
  while (start - readable_end_ < reach && kernel_can_read(readable_end_)) readable_end_ += page;
  while (readable_begin_ - start - 1 < reach && kernel_can_read(readable_begin_ - page)) {
    readable_begin_ -= page;
  }
  if (address - readable_begin_ >= readable_end_ - readable_begin_) {
    readable_begin_ = start;
    readable_end_ = start + page;
  }
  return true;
}

/// Moves `site` to its caller, noting in `frame` what that depended on. False at the stack's end.
[[gnu::always_inline]] inline bool NativeStack::step(CallSite& site, const UnwindRule& rule,
                                                     Frame& frame) {
  using Cfa = UnwindRule::Cfa;
  using Fp = UnwindRule::Fp;
  if (rule.cfa == Cfa::unknown) return false;
  std::uintptr_t cfa = plus(rule.cfa == Cfa::from_sp ? site.sp : site.fp, rule.cfa_offset);
  if (rule.cfa != Cfa::from_sp || rule.fp == Fp::stored_at_fp) {
    frame.fp = site.fp != 0 ? site.fp : never_equal;
  }
  if (rule.cfa == Cfa::stored_at_fp) [[unlikely]] {
    frame.fp = never_equal;
    if (!can_read(cfa)) return false;
    cfa = word_at(cfa);
  }
  const std::uintptr_t return_slot = plus(cfa, rule.return_offset);
  if (cfa - site.sp - 1 >= max_frame_bytes || !can_read(return_slot)) return false;
  if (rule.fp != Fp::unchanged) {
    const std::uintptr_t fp_slot =
        plus(rule.fp == Fp::stored_at_cfa ? cfa : site.fp, rule.fp_offset);
    if (!can_read(fp_slot)) return false;
    frame.fp_slot = fp_slot;
    site.fp = word_at(fp_slot);
  }
  frame.return_slot = return_slot;
  frame.return_word = word_at(return_slot);
  site.pc = code_address(frame.return_word);
  site.sp = cfa;
  return site.pc != 0;
}

void NativeStack::walk(const CallSite& site, CodeIndex& code) {
  const std::uint32_t epoch = code.epoch();
  std::size_t old = cut_ || epoch != epoch_ ? 0 : depth_;
  epoch_ = epoch;
  cut_ = false;

  CallSite at = site;
  std::size_t fresh = 0;
  std::size_t kept = 0;
  while (true) {
    while (old != 0 && frames_[old - 1].sp < at.sp) --old;
    if (old != 0 && frames_[old - 1].sp == at.sp && frames_[old - 1].pc == at.pc &&
        old + fresh <= max_depth) {
      const std::size_t changed = first_changed(old, at.fp);
      if (changed == 0) {
        kept = old;
        break;
      }
      old = changed - 1;
    }
    if (fresh == max_depth) {
      cut_ = true;
      break;
    }
    const CodeIndex::Entry entry = code.at(at.pc, epoch);
    Frame& frame = fresh_[fresh++];
    frame = {at.pc, at.sp, 0, 0, 0, 0, entry.frame, StackId::none};
    if (!step(at, entry.rule, frame)) break;
  }
  interned_ = std::min(interned_, kept);
  depth_ = kept;
  while (fresh != 0) frames_[depth_++] = fresh_[--fresh];
}

StackId NativeStack::intern(Definitions& definitions) {
  StackId stack = interned_ == 0 ? StackId::none : frames_[interned_ - 1].stack;
  if (cut_ && interned_ == 0) stack = definitions.stack(stack, definitions.omitted_frames());
  for (; interned_ < depth_; ++interned_) {
    stack = frames_[interned_].stack = definitions.stack(stack, frames_[interned_].id);
  }
  return stack;
}

}  // namespace accelscope::record
