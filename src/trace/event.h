#pragma once

#include <cstdint>

#include "base/ids.h"

namespace accelscope::trace {

/// The numbers are stored in traces: add to them, never reuse one.
enum class EventKind : std::uint8_t {
  allocate = 1,      ///< `value` bytes at `address`.
  free = 2,          ///< Written before the real call, which may fail or crash.
  restore = 3,       ///< The thread's last `free` of `address` failed: the block lives on.
  map = 4,           ///< Like `allocate`, for a block that `unmap` releases, whole or in part.
  unmap = 5,         ///< `value` bytes at `address` leave the address space, in whichever pool.
  remap = 6,         ///< A `map`, but only if the thread's last `unmap` released a block.
  pause = 7,         ///< Calls go unrecorded from here on.
  resume = 8,        ///< Recording goes on. Blocks from before may be gone.
  teardown = 9,      ///< The interpreter starts to dismantle the program's objects.
  resident = 10,     ///< `value` bytes are resident, `address` bytes of them file-backed.
  heap_scan = 11,    ///< The process's memory was searched for pointers at this instant.
  unreachable = 12,  ///< The scan found no path to the block at `address`.
  step = 13,
  mark = 14,         ///< `value` is the StringId of its name.
  range_begin = 15,  ///< `address` identifies the range; `value` is the StringId of its name.
  range_end = 16,
};

/// One thing that happened in one process. Fields that its kind does not use are zero.
struct Event {
  std::uint64_t time = 0;  ///< Nanoseconds since the trace began.
  Address address = 0;
  std::uint64_t value = 0;
  StackId stack = StackId::none;
  PoolId pool = PoolId::none;
  std::uint32_t thread = 0;
  EventKind kind{};

  bool operator==(const Event&) const = default;
};

constexpr bool is_event_kind(std::uint64_t number) {
  return number != 0 && number <= static_cast<std::uint64_t>(EventKind::range_end);
}

}  // namespace accelscope::trace
