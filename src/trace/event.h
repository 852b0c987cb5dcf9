#pragma once

#include <cstdint>

#include "base/ids.h"

namespace accelscope::trace {

/// The numbers are stored in traces: add to them, never reuse one.
enum class EventKind : std::uint8_t {
  allocate = 1,      ///< `value` bytes at `address`.
  free = 2,          ///< Written before the real call, which may fail or crash. `value` is a Phase.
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
  step = 13,         ///< `value` is a StepSource.
  mark = 14,         ///< `value` is the StringId of its name.
  range_begin = 15,  ///< `address` identifies the range; `value` is the StringId of its name.
  range_end = 16,

  // A device's free names no device and may fail, so the ledger works out what it did.
  create = 17,         ///< Like `allocate`, for a block that has a handle and no address.
  release = 18,        ///< A free of `address` begins. `pool` is a guess within its family.
  outcome = 19,        ///< The thread's `release` of `address` has returned. `value` is an Outcome.
  retain = 20,         ///< The handle at `address` takes one more `release` to free.
  attach = 21,         ///< The mapping or view at `address` keeps the handle `value` alive.
  detach = 22,         ///< The mappings that start in the `value` bytes at `address` end.
  reset = 23,          ///< A context has ended. Any block of `pool` may have gone with it.
  out_of_memory = 24,  ///< `pool` could not give `value` bytes.
  reserved = 25,       ///< `pool` now holds `value` bytes of its parent, used or not.
  heap_begin = 26,     ///< `pool` has taken `value` more bytes, at `address`.
  heap_end = 27,       ///< It gives up the heap at `address`, with the blocks in it.
  permit = 28,         ///< The block at `address` may be: 1 read, 2 written, 4 shared.
  device_usage = 29,   ///< `value` of the device's `address` bytes are in use, by anyone.

  // Work for the device of `pool`, on the stream at `address`.
  launch = 30,    ///< `value` is the StringId of the kernel's name.
  copy = 31,      ///< `value` bytes, within one side or in a direction that was not stated.
  copy_in = 32,   ///< From the host.
  copy_out = 33,  ///< To the host.
  fill = 34,
  host_map = 35,  ///< `value` bytes are opened to the host.
  synchronize = 36,
  stream_begin = 37,
  stream_end = 38,

  // What the thread's last piece of work touches: a span of `value` bytes at `address`.
  read = 39,
  write = 40,

  // A search of the Python heap. `address` is anywhere inside the block that is meant.
  search_begin = 41,  ///< `value` is a SearchReason.
  search_end = 42,    ///< `value` is a SearchEnd.
  held = 43,          ///< `value` is the StringId of a path of references to the block.
  role = 44,          ///< `value` is the block's Role.
  in_module = 45,     ///< `value` is the StringId of the path of the block's `nn.Module`.
  module_name = 46,   ///< The same, for the module object that lies at `address`.
  owner = 47,         ///< `value` is the StringId of the user's label for the block.

  // With `run --waste`: an outermost operator, and the tensors that it is given.
  operator_begin = 48,
  operator_end = 49,
  use = 50,            ///< `address` is anywhere inside the block.
  compiled_code = 51,  ///< Code runs that uses tensors without operators.

  // In `value`, the high half is a watch's number and the low half a StringId.
  watch = 52,  ///< It starts at `address`. The string is its name.
  watch_end = 53,
  change = 54,  ///< From offset `address` on. The string names the operator or kernel, if any.
  /// Follows a `change` of `address` bytes. `value` is 1 if another thread was at work too, and
  /// `stack` is where the bytes were last compared.
  change_extent = 55,

  // Points: see points.h. In `value`, the high half is the domain's StringId, the low the name's.
  span_begin = 56,  ///< `address` identifies the span.
  span_end = 57,
  span = 58,  ///< It ends now, and took `address` nanoseconds.
  instant = 59,
  counter = 60,  ///< `address` has the bits of a double.
  link = 61,     ///< The request whose id is the string `value` goes on as the string `address`.

  // A detail of the thread's next point. `value` is the StringId of an attribute's key.
  request = 62,  ///< `address` is the StringId of its id.
  integer_attribute = 63,
  real_attribute = 64,
  text_attribute = 65,

  // What `accelscope check` saw. The fields are described in check/events.h.
  fault = 66,
  fault_place = 67,
  fault_count = 68,
  checked_launch = 69,
  launch_range = 70,
  launch_detail = 71,
  check_total = 72,
  check_detail = 73,

  /// Never stored. It opens the replay of a trimmed image: the blocks that were live enter here.
  checkpoint = 255,
};

/// The lowest that a program has is the one that counts.
enum class StepSource : std::uint8_t {
  api = 0,        ///< A step ends.
  range = 1,      ///< A step begins, and lasts as long as the range that the thread begins next.
  optimizer = 2,  ///< A step may end: a program can have several optimizers.
};

/// What the freeing thread was doing.
enum class Phase : std::uint8_t { other = 0, backward = 1, optimizer = 2 };

enum class SearchReason : std::uint8_t { survey = 0, growth = 1, out_of_memory = 2, request = 3 };

enum class SearchEnd : std::uint8_t {
  satisfied = 0,  ///< It stopped once it had what it was after.
  whole = 1,
  out_of_time = 2,
};

/// How the path of a block starts if only a cycle of unreachable objects leads to it.
inline constexpr const char* garbage_path = "<cyclic garbage";

enum class Outcome : std::uint8_t {
  done = 0,
  /// The API checks its argument and accepted it, so it knew the block even if the trace does not.
  vouched = 1,
  refused = 2,
  /// The caller is a runtime whose other calls may be unseen. Whatever it frees is no fault.
  trusted = 3,
};

/// The component that a process lists if it records `use` events.
inline constexpr const char* uses_component = "pytorch.uses";

/// Python keeps its small objects in anonymous mappings of this size.
inline constexpr std::uint64_t arena_bytes = std::uint64_t{1} << 20U;

/// In a device's events this bit marks a handle, which may have the value of an address.
inline constexpr Address handle_bit = Address{1} << 63U;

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
  return number != 0 && number <= static_cast<std::uint64_t>(EventKind::check_detail);
}

constexpr bool is_point_event(EventKind kind) {
  return kind >= EventKind::span_begin && kind <= EventKind::text_attribute;
}

constexpr bool is_check_event(EventKind kind) {
  return kind >= EventKind::fault && kind <= EventKind::check_detail;
}

}  // namespace accelscope::trace
