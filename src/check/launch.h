#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/ids.h"

namespace accelscope::check {

/// Bits. They are stored in traces, and are those of MSTX.
using Permission = std::uint8_t;
inline constexpr Permission readable = 1;
inline constexpr Permission writable = 2;
inline constexpr Permission shareable = 4;
inline constexpr Permission read_write = readable | writable;

/// Bits for the ways in which a launch was checked. They are stored in traces.
using Depth = std::uint8_t;
inline constexpr Depth unchecked = 0;
inline constexpr Depth by_arguments = 1;
inline constexpr Depth by_guards = 2;
inline constexpr Depth by_accesses = 4;

/// Bytes that one launch may touch.
struct LaunchRange {
  Address address = 0;
  std::uint64_t bytes = 0;
  Permission permission = read_write;
  std::string role;            ///< "input", "tiling". Empty in a list of joined ranges.
  std::int32_t argument = -1;  ///< From 0, not counting skipped slots; or -1.

  bool operator==(const LaunchRange&) const = default;
};

struct Launch {
  std::uint64_t number = 0;  ///< From 1, in its process.
  std::string kernel;        ///< Demangled.
  StackId stack = StackId::none;
  bool selected = false;  ///< It passes the user's filters.
};

}  // namespace accelscope::check
