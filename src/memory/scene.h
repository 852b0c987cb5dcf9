#pragma once

#include <optional>
#include <span>
#include <vector>

#include "memory/pool.h"

namespace accelscope::memory {

/// One pool at the instant that memory ran out. It is one pool so that no byte appears twice.
struct Scene {
  struct Block {
    StackId stack = StackId::none;
    std::uint64_t bytes = 0;
  };

  /// The blocks from one stack that lie in partly used segments.
  struct Pin {
    Usage usage;
    std::uint64_t pinned_bytes = 0;  ///< A segment's blocks share its free bytes equally.
  };

  const Pool* pool = nullptr;
  std::uint64_t time = 0;
  std::uint64_t request = 0;  ///< 0 if unknown.
  Usage live;
  std::optional<std::uint64_t> reserved;
  std::vector<SiteUsage> sites;
  std::vector<Portion> portions;
  std::vector<Block> largest;
  std::vector<Block> newest;
  std::map<StackId, Pin> pins;
  std::optional<std::uint64_t> largest_gap;  ///< Nothing unless all segments are known.
  std::optional<DeviceAccount> device;
  std::optional<ResidentAccount> resident;
  std::optional<Holders> holders;  ///< As of the search that followed.
};

using Pools = std::span<const Pool* const>;

/// The pool that says most about why `failed` was full: its own, or that of the tensors that fill
/// it.
const Pool& pool_to_explain(const Pool& failed, Pools pools);

/// The pool whose blocks `pool` lies in, or null.
const Pool* parent_of(const Pool& pool, Pools pools);

/// Its cost follows the size of the pool's table.
Scene take_scene(const Pool& pool, Pools pools);

/// Adds what a search that has just ended found out: holders, and roles that were not known before.
void add_search(Scene& scene);

}  // namespace accelscope::memory
