#pragma once

#include <functional>
#include <map>
#include <vector>

#include "base/ids.h"
#include "memory/history.h"

namespace accelscope::memory {

/// A block or a segment.
struct Extent {
  Address address = 0;
  std::uint64_t size = 0;
  std::uint64_t birth = 0;  ///< The number of the event that made it.
  StackId stack = StackId::none;
};

/// A pool's segments and blocks at one moment, in any order.
struct Layout {
  SegmentMap::Moment moment = SegmentMap::Moment::peak;
  std::uint64_t time = 0;
  std::uint64_t reserved = 0;
  std::vector<Extent> segments;
  std::vector<Extent> blocks;
};

/// The segments of one pool: the heaps that it announces, or else those of its parent's blocks that
/// it has used. Any other block of the parent may be anyone's.
class SegmentLog {
 public:
  void add_heap(const Extent& heap);
  void add_parent_block(const Extent& block);
  void note_use(Address address);

  /// Appends it to `ended` if it is the pool's, and was born by the event `born_by`.
  void remove(Address address, std::uint64_t born_by, std::vector<Extent>& ended);

  [[nodiscard]] bool has_heaps() const { return has_heaps_; }
  [[nodiscard]] std::size_t size() const { return segments_.size(); }
  [[nodiscard]] std::vector<Extent> live(std::uint64_t born_by) const;

 private:
  struct Segment {
    Extent extent;
    bool is_used = false;
  };

  std::map<Address, Segment> segments_;
  bool has_heaps_ = false;
};

/// Its totals are exact, and its size is bounded.
SegmentMap draw_map(Layout layout, const std::function<std::uint32_t(StackId)>& line_of);

}  // namespace accelscope::memory
