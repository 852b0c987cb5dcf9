#include "memory/mended_peak.h"

#include <algorithm>

namespace accelscope::memory {

void Levels::add(std::uint64_t bytes) {
  while (!unmatched_.empty() && unmatched_.back().second <= bytes) unmatched_.pop_back();
  unmatched_.emplace_back(now_++, bytes);
}

std::optional<std::uint64_t> Levels::highest_since(std::uint64_t instant) const {
  const auto first = std::ranges::partition_point(
      unmatched_, [&](const auto& each) { return each.first < instant; });
  return first == unmatched_.end() ? std::nullopt : std::optional(first->second);
}

void MendedPeak::catch_up(const Levels& levels) {
  const auto highest = levels.highest_since(std::exchange(seen_, levels.now()));
  if (!highest) return;
  for (std::size_t kind = 0; kind < stretch_kinds; ++kind) {
    std::int64_t& high = pieces_.back().high[kind];
    high = std::max(high, static_cast<std::int64_t>(*highest) + total_drop_[kind]);
  }
}

MendedPeak::Mark MendedPeak::begin_stretch(const Levels& levels) {
  catch_up(levels);
  return pieces_.emplace(pieces_.end());
}

void MendedPeak::end_stretch(Mark mark, std::optional<Stretch> kind, std::uint64_t bytes,
                             const Levels& levels) {
  catch_up(levels);
  if (kind) {
    mark->drop[static_cast<std::size_t>(*kind)] += static_cast<std::int64_t>(bytes);
    total_drop_[static_cast<std::size_t>(*kind)] += static_cast<std::int64_t>(bytes);
  }
  Piece& before = *std::prev(mark);
  const auto after = std::next(mark);
  for (std::size_t each = 0; each < stretch_kinds; ++each) {
    before.high[each] = std::max(before.high[each], mark->high[each] - mark->drop[each]);
    if (after != pieces_.end()) {
      after->drop[each] += mark->drop[each];
    } else {
      total_drop_[each] -= mark->drop[each];
    }
  }
  pieces_.erase(mark);
}

std::uint64_t MendedPeak::peak(Stretch kind, const Levels& levels) const {
  return std::max(static_cast<std::uint64_t>(pieces_.front().high[static_cast<std::size_t>(kind)]),
                  levels.highest_since(seen_).value_or(0));
}

}  // namespace accelscope::memory
