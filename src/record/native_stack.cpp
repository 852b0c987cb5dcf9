#include "record/native_stack.h"

#include "record/own_stack.h"

namespace accelscope::record {
namespace {

constexpr std::uintptr_t page = smallest_page;
constexpr std::uintptr_t max_frame_bytes = std::uintptr_t{64} << 20U;

std::uintptr_t plus(std::uintptr_t address, std::int32_t offset) {
  return address + static_cast<std::uintptr_t>(offset);
}

}  // namespace

/// Unwind tables can be wrong, as at the bottom of a fiber's stack, and must not crash the program.
bool NativeStack::probe(std::uintptr_t address) {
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

[[gnu::always_inline]] inline const std::uintptr_t* NativeStack::readable(std::uintptr_t address) {
  const bool known = address - readable_begin_ < readable_end_ - readable_begin_;
  if (address % sizeof address != 0 || (!known && !probe(address))) return nullptr;
  return reinterpret_cast<const std::uintptr_t*>(address);
}

/// Moves `site` to its caller, noting in `step` what that depended on. False at the stack's end.
[[gnu::always_inline]] inline bool NativeStack::take(CallSite& site, const UnwindRule& rule,
                                                     Step& step) {
  using Cfa = UnwindRule::Cfa;
  using Fp = UnwindRule::Fp;
  if (rule.cfa == Cfa::unknown) return false;
  step.uses_fp = rule.cfa != Cfa::from_sp || rule.fp == Fp::stored_at_fp;
  std::uintptr_t cfa = plus(rule.cfa == Cfa::from_sp ? site.sp : site.fp, rule.cfa_offset);
  if (rule.cfa == Cfa::stored_at_fp) [[unlikely]] {
    step.cfa_slot = readable(cfa);
    if (step.cfa_slot == nullptr) return false;
    cfa = *step.cfa_slot;
  }
  if (cfa - site.sp - 1 >= max_frame_bytes) return false;
  step.return_slot = readable(plus(cfa, rule.return_offset));
  if (step.return_slot == nullptr) return false;
  if (rule.fp != Fp::unchanged) {
    step.fp_slot = readable(plus(rule.fp == Fp::stored_at_cfa ? cfa : site.fp, rule.fp_offset));
    if (step.fp_slot == nullptr) return false;
    site.fp = *step.fp_slot;
  }
  site.pc = code_address(*step.return_slot);
  site.sp = step.cfa = cfa;
  return site.pc != 0;
}

[[gnu::always_inline]] inline void NativeStack::push(const Step& step) {
  const bool outer_needs_fp = depth_ != 0 && frames_[depth_ - 1].needs_fp;
  std::size_t count = depth_ == 0 ? 0 : frames_[depth_ - 1].check_count;
  // Most functions save the frame pointer only because they use it for data. Checking that would
  // fail for nothing.
  const auto check = [&](const std::uintptr_t* slot) {
    if (slot != nullptr) checks_[count++] = {slot, *slot};
  };
  if (outer_needs_fp) check(step.fp_slot);
  check(step.return_slot);
  check(step.cfa_slot);
  frames_[depth_++] = {step.pc,
                       step.sp,
                       step.cfa,
                       step.inverted_fp,
                       step.id,

                       static_cast<std::uint16_t>(count),
                       step.uses_fp || (outer_needs_fp && step.fp_slot == nullptr)};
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
    if (old != 0 && starts_at(frames_[old - 1], at) && old + fresh <= max_depth) {
      const std::size_t changed = first_change(checks_.data(), frames_[old - 1].check_count);
      if (changed == 0) {
        kept = old;
        break;
      }
      while (old != 0 && frames_[old - 1].check_count >= changed) --old;
    }
    if (fresh == max_depth) {
      cut_ = true;
      break;
    }
    const CodeIndex::Entry entry = code.at(at.pc, epoch);
    Step& step = steps_[fresh++];
    step = {.pc = at.pc, .sp = at.sp, .inverted_fp = ~at.fp, .id = entry.frame};
    if (!take(at, entry.rule, step)) break;
  }

  depth_ = kept;
  while (fresh != 0) push(steps_[--fresh]);
}

bool NativeStack::returns_through(const CallSite& site, const std::uintptr_t* slot,
                                  CodeIndex& code) {
  epoch_ = code.epoch();
  cut_ = true;
  CallSite at = site;
  std::size_t fresh = 0;
  bool goes_on = true;
  do {
    Step& step = steps_[fresh++];
    step = {.pc = at.pc, .sp = at.sp, .inverted_fp = ~at.fp};
    goes_on = take(at, code.rule_at(at.pc, epoch_), step);
  } while (goes_on && at.sp <= address_of(slot) && fresh != max_depth);
  const bool found = steps_[fresh - 1].return_slot == slot;

  depth_ = 0;
  while (fresh != 0) push(steps_[--fresh]);
  return found;
}

}  // namespace accelscope::record
