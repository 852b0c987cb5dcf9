#pragma once

// How the checkers' results lie in a trace. A text is the id of its string.
//
//   fault           Cause number `address`, at `stack`. `value` is its kind's name.
//   check_detail    A part of the thread's last fault, or a setting. The low byte of `address` is a
//                   Detail, and the rest is the name of a piece of evidence.
//   fault_place     That fault's related `stack`. `value` is its role.
//   fault_count     Cause `address` occurred `value` more times. Until then it is not whole.
//   checked_launch  Launch number `address` of the kernel `value` begins, at `stack`.
//   launch_range    The thread's launch may touch `value` bytes at `address`.
//   launch_detail   That range is argument `address` - 1. `value` is its role, above a Permission
//                   in the low byte. The ranges without a role are the sorted and joined ones.
//   check_total     Launch `address` is over. `value` is why it was checked no better, above a
//                   Depth in the low byte.

#include <cstdint>

namespace accelscope::check {

/// The numbers are stored in traces.
enum class Detail : std::uint8_t {
  severity = 1,
  kernel = 2,
  cause = 3,
  message = 4,
  sentence = 5,
  help = 6,
  bytes = 7,
  pool = 8,
  device = 9,
  integer = 10,
  real = 11,
  text = 12,

  tools = 13,
  suppression = 14,
};

/// The cause that counts the faults which a suppression matched.
inline constexpr std::uint64_t suppressed_cause = 0;

}  // namespace accelscope::check
