#include "memory/series.h"

#include <utility>

namespace accelscope::memory {
namespace {

constexpr std::size_t max_samples = 128;

}  // namespace

void Series::add(std::span<const Level> levels) {
  for (const Level& level : levels) {
    if (level.site >= places_.size()) places_.resize(std::size_t{level.site} * 2 + 1);
    std::uint32_t& place = places_[level.site];
    if (place == 0) {
      open_.push_back(level);
      place = static_cast<std::uint32_t>(open_.size());
      continue;
    }
    Level& known = open_[place - 1];
    known.low = {std::min(known.low.blocks, level.low.blocks),
                 std::min(known.low.bytes, level.low.bytes)};
    known.end = level.end;
  }
}

std::vector<Level> Series::take_open() {
  // The first sample has each site of a program's start, so its room is not kept for the next.
  std::vector<Level> kept = std::exchange(open_, {});
  for (const Level& level : kept) places_[level.site] = 0;
  std::erase_if(kept, [](const Level& level) {
    return level.low == level.start && level.end == level.start;
  });
  kept.shrink_to_fit();
  return kept;
}

void Series::close(std::uint64_t position, std::uint64_t time) {
  samples_.push_back({take_open(), position, time});
  if (samples_.size() < max_samples) return;
  const std::vector<Sample> fine = std::exchange(samples_, {});
  for (std::size_t index = 1; index < fine.size(); index += 2) {
    add(fine[index - 1].levels);
    add(fine[index].levels);
    samples_.push_back({take_open(), fine[index].position, fine[index].time});
  }
  stride_ *= 2;
}

void Series::clear() {
  for (const Level& level : open_) places_[level.site] = 0;
  open_.clear();
  samples_.clear();
  stride_ = 1;
}

}  // namespace accelscope::memory
