#pragma once

#include <cstdint>
#include <vector>

namespace accelscope::formats::timeline {

/// A viewer draws a track's slices inside one another, but those of asyncio tasks overlap on their
/// thread. This deals them to as few lanes as it can, in each of which they nest.
class Lanes {
 public:
  /// The lane for a slice, from 0. Slices should come as they end; any other gets a new lane.
  std::size_t place(std::uint64_t begin, std::uint64_t end);

 private:
  struct Stretch {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  /// Each lane's outermost slices, in order.
  std::vector<std::vector<Stretch>> lanes_;
};

}  // namespace accelscope::formats::timeline
