#pragma once

#include <cstdint>

namespace accelscope::record {

/// The registers of a hook's caller, from which unwinding starts.
struct CallSite {
  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
  std::uintptr_t fp = 0;
};

/// Drops the signature that AArch64 may keep in a return address's high bits.
constexpr std::uintptr_t code_address(std::uintptr_t return_address) {
#if defined(__aarch64__)
  return return_address & ((std::uintptr_t{1} << 48U) - 1);
#else
  return return_address;
#endif
}

/// The caller of the function that this is inlined into. Asking for the frame address gives that
/// function a frame record, whose first word is its caller's frame pointer.
[[gnu::always_inline]] inline CallSite caller() {
  return {code_address(reinterpret_cast<std::uintptr_t>(__builtin_return_address(0))),
          reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()),
          *static_cast<const std::uintptr_t*>(__builtin_frame_address(0))};
}

}  // namespace accelscope::record
