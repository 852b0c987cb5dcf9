#pragma once

// What an executor tells the checkers.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/ids.h"
#include "check/access/written_bytes.h"

namespace accelscope::check::access {

/// A CUDA block, an Ascend core or a Triton program.
using BlockId = std::uint32_t;
/// One of a block's threads or pipes. A Triton program has one.
using ThreadId = std::uint32_t;
/// An instruction of the kernel. The executor knows its line.
using SiteId = std::uint32_t;

inline constexpr ThreadId max_threads = 1024;
inline constexpr ThreadId warp_threads = 32;
inline constexpr SiteId max_sites = 1U << 20U;

/// One allocation in any address space. It outlives the launches that use it.
struct Buffer {
  Address base = 0;
  std::uint64_t size = 0;
  bool readable = true;
  bool writable = true;
  bool freed = false;
  /// Where this process can read it. With it, a race that changes nothing is told from the others.
  const std::byte* contents = nullptr;
  /// The byte that it was filled with. Whatever no longer has that value was written unseen.
  std::optional<std::byte> fill;
  WrittenBytes written;

  [[nodiscard]] bool holds(Address address, std::uint64_t bytes) const {
    return address - base <= size && bytes <= size - (address - base);
  }
};

enum class Operation : std::uint8_t {
  read,
  write,
  atomic_read,
  atomic_write,
  atomic_exchange,  ///< Passes the old value on, but does not compute with it.
  atomic_update,
};

constexpr bool is_atomic(Operation operation) { return operation >= Operation::atomic_read; }

constexpr bool writes(Operation operation) {
  return operation != Operation::read && operation != Operation::atomic_read;
}

constexpr bool reads(Operation operation) {
  return operation != Operation::write && operation != Operation::atomic_write;
}

/// The accesses that one instruction is about to make: a *lane* for each element of a tile, each
/// burst of a copy, or each thread of a block.
struct Batch {
  SiteId site = 0;
  Operation operation = Operation::read;
  bool acquires = false;  ///< Of an atomic, as is the next.
  bool releases = false;
  bool may_have_gaps = false;  ///< A lane is a struct, whose padding nothing need have written.
  std::uint64_t lane_bytes = 1;
  std::uint32_t alignment = 1;  ///< A power of two.
  std::uint32_t lanes = 1;

  /// Lanes that follow one another in memory cost the bounds check no more than one does.
  Address first = 0;
  std::int64_t stride = 0;
  std::span<const Address> addresses;    ///< In place of those two.
  std::span<const std::uint8_t> active;  ///< Empty if all are.
  const std::byte* values = nullptr;     ///< What each lane of a write stores, if that is known.

  ThreadId thread = 0;
  bool thread_per_lane = false;  ///< Lane `i` is thread `thread + i`.

  [[nodiscard]] Address address(std::uint32_t lane) const {
    return addresses.empty() ? first + (static_cast<Address>(stride) * lane) : addresses[lane];
  }
  [[nodiscard]] bool is_active(std::uint32_t lane) const {
    return active.empty() || active[lane] != 0;
  }
  [[nodiscard]] ThreadId thread_of(std::uint32_t lane) const {
    return thread_per_lane ? thread + lane : thread;
  }
};

/// Active lanes that follow one another inside a buffer.
struct Run {
  std::uint64_t offset;
  std::uint32_t lane;
  std::uint32_t lanes;
};

}  // namespace accelscope::check::access
