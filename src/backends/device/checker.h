#pragma once

// Under `check`, the checkers' library stands between each hook and the real function. The hooks
// then see what the program sees, and only the driver knows of guard zones and the quarantine.

#include <string_view>

#include "trace/event.h"

namespace accelscope::device {

/// What the checkers need of the hooks.
struct CheckServices {
  /// In the library that has `neighbour`, or else in any. Null if there is none.
  void* (*find)(const void* neighbour, const char* name);
  /// Has this thread's calls pass all hooks, or not. Returns what it was.
  bool (*hide_calls)(bool hidden);

  // See backends/ascend.
  std::int32_t (*ascend_device)();
  std::int32_t (*ascend_driver_device)(std::int32_t visible);
  const char* (*ascend_kernel_name)(std::uint64_t binary, std::uint64_t tiling_key);
};

/// The first parameter of an interceptor. The others are those of the hook's row.
struct Interception {
  void* real;
  bool outermost;  ///< No other hooked call of this thread led to it.
};

struct Checker {
  /// Null for a function that it leaves alone.
  void* (*interceptor)(const char* name, const CheckServices& services);
  void (*name_pool)(PoolId pool, std::string_view name, std::string_view parent,
                    std::int32_t device);
  /// Each event about a device's blocks, even while none is recorded. `space` is that of a new
  /// block's label, or `region` in a pool that reports itself, or empty for a runtime's own block.
  void (*observe)(const trace::Event& event, std::string_view space);
};

extern const CheckServices check_services;

}  // namespace accelscope::device

/// The loader leaves its address null unless the checkers' library was preloaded.
extern "C"
    [[gnu::weak, gnu::visibility("default")]] const accelscope::device::Checker accelscope_checker;

namespace accelscope::device {

inline const Checker* checker() { return &accelscope_checker; }

inline void tell_checker(const trace::Event& event, std::string_view space = "") {
  if (checker() != nullptr) [[unlikely]] {
    checker()->observe(event, space);
  }
}

}  // namespace accelscope::device
