#pragma once

#include <cstdint>

namespace accelscope::record {

/// How to get from one instruction's frame to its caller's: the part of DWARF call frame
/// information that compilers use for ordinary functions, small enough to cache.
///
/// The CFA (canonical frame address) is the caller's stack pointer.
struct UnwindRule {
  enum class Cfa : std::uint8_t {
    unknown,  ///< The stack ends here, or cannot be followed.
    from_sp,
    from_fp,
    stored_at_fp,  ///< A function that realigns its stack.
  };
  enum class Fp : std::uint8_t { unchanged, stored_at_cfa, stored_at_fp };

  std::int32_t cfa_offset = 0;
  std::int32_t return_offset = 0;  ///< From the CFA to the return address.
  std::int32_t fp_offset = 0;
  Cfa cfa = Cfa::unknown;
  Fp fp = Fp::unchanged;
};

/// The rule at instruction `pc` of the loaded object whose `.eh_frame_hdr` is at `index`.
UnwindRule find_unwind_rule(std::uintptr_t index, std::uintptr_t pc);

}  // namespace accelscope::record
