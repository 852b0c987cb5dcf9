#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "trace/event.h"

namespace accelscope::memory {

/// Of the pools that lie in no other, so that they add up.
struct LiveBytes {
  std::uint64_t host = 0;
  std::uint64_t device = 0;
};

struct MarkTally {
  StringId name = StringId::none;
  std::uint64_t count = 0;
  std::uint64_t last_time = 0;
  std::uint64_t last_live_bytes = 0;
  std::uint64_t last_device_bytes = 0;
};

struct RangeTally {
  StringId name = StringId::none;
  std::uint64_t count = 0;  ///< Of those that ended.
  std::uint64_t unfinished = 0;
  std::uint64_t total_time = 0;
  std::int64_t net_bytes = 0;  ///< How much the whole process's live bytes changed inside them.
  std::int64_t net_device_bytes = 0;
};

/// What the program said about its own course: marks and ranges, tallied by name.
class Timeline {
 public:
  void add(const trace::Event& event, LiveBytes live);

  /// A range that spans missing events cannot be measured.
  void abandon_ranges() { open_.clear(); }

  /// In the order they first occurred.
  [[nodiscard]] const std::vector<MarkTally>& marks() const { return marks_; }
  [[nodiscard]] const std::vector<RangeTally>& ranges() const { return ranges_; }

 private:
  friend struct Carrier;

  struct OpenRange {
    std::size_t tally = 0;
    std::uint64_t time = 0;
    LiveBytes live;
  };

  std::vector<MarkTally> marks_;
  std::vector<RangeTally> ranges_;
  std::unordered_map<StringId, std::size_t> mark_rows_;
  std::unordered_map<StringId, std::size_t> range_rows_;
  std::unordered_map<std::uint64_t, OpenRange> open_;
};

}  // namespace accelscope::memory
