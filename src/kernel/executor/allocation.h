#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "check/access/batch.h"
#include "check/access/violation.h"
#include "check/fault.h"

namespace accelscope::kernel {

enum class Space : std::uint8_t {
  global,
  pinned,  ///< The host writes it unseen, as it does the next two.
  managed,
  registered,  ///< The program's own memory.
  heap,        ///< From a kernel's `malloc`.
  variable,    ///< `__device__` or `__constant__`, or a literal.
  block,       ///< Shared or on-chip memory, which belongs to one block at a time.
  locals,      ///< The local variables of a block's threads.
};

/// Memory that kernels may use.
struct Allocation {
  check::access::Buffer buffer;
  Space space = Space::global;
  std::string pool;  ///< In the ledger. Empty if it is not in one.
  std::string name;  ///< "shared `tile`". Empty for memory that the host allocated.
  check::Place allocated;
  check::Place freed;
  /// What the program has cut it into. A finding names the last that has its address.
  std::vector<Allocation> parts;

  /// Its target in the launch of that number, where that runs on one core.
  std::uint64_t launch = 0;
  check::access::TargetId target{};

  [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(buffer.base); }
};

}  // namespace accelscope::kernel
