#include "formats/timeline/lanes.h"

#include <algorithm>

namespace accelscope::formats::timeline {

std::size_t Lanes::place(std::uint64_t begin, std::uint64_t end) {
  constexpr std::ptrdiff_t remembered = 256;
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    std::vector<Stretch>& lane = lanes_[index];
    if (end < lane.back().end) continue;
    // Viewers take two slices that begin together in the order of the file, inner one first.
    const auto inside = std::ranges::upper_bound(lane, begin, {}, &Stretch::begin);
    if (inside != lane.begin() && (inside[-1].end > begin || inside[-1].begin == begin)) continue;
    lane.erase(inside, lane.end());
    lane.push_back({begin, end});
    if (std::ssize(lane) == 2 * remembered) {
      // The gaps between old slices are forgotten, which can only cost a lane.
      lane.front().end = lane[remembered].end;
      lane.erase(lane.begin() + 1, lane.begin() + remembered + 1);
    }
    return index;
  }
  lanes_.push_back({{begin, end}});
  return lanes_.size() - 1;
}

}  // namespace accelscope::formats::timeline
