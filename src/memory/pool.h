#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "memory/course.h"
#include "memory/device_work.h"
#include "memory/holders.h"
#include "memory/pool_ledger.h"
#include "trace/process.h"

namespace accelscope::memory {

/// What nothing pointed to at exit, from one stack.
struct Unreachable {
  Usage blocks;
  Usage mappings;
};

struct Scene;

/// Allocations from one stack that failed for want of memory.
struct Shortage {
  std::uint64_t count = 0;
  std::uint64_t retried = 0;   ///< How many of them then succeeded.
  std::uint64_t outlived = 0;  ///< After how many the thread plainly went on without.
  bool followed = false;       ///< After the last, some pool other than `host` gave a block.
  std::shared_ptr<const Scene> scene;  ///< Of the last that was not retried and got one.
  // Of the last one.
  std::uint64_t bytes = 0;
  Usage live;
  std::optional<std::uint64_t> reserved;
};

/// All that is known of one pool on one device.
struct Pool {
  trace::PoolInfo info;
  PoolLedger ledger;
  std::map<StackId, Unreachable> unreachable;
  std::map<StackId, Shortage> shortages;
  /// By the stack that made a handle, that of the mapping or view that alone keeps it alive.
  std::map<StackId, StackId> kept_by;
  std::optional<Reserve> reserve;
  std::map<Address, std::uint64_t> heaps;
  std::uint64_t permission_changes = 0;
  std::optional<DeviceAccount> fullest;
  DeviceWork work;
  Course course;
  Holders holders;
  std::map<StackId, Usage> overdue;  ///< See `Deadlines`.
  /// What it had reserved at its peak, and which peak that was.
  std::pair<std::uint64_t, Usage> reserved_at_peak;
};

}  // namespace accelscope::memory
