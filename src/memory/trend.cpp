#include "memory/trend.h"

#include <algorithm>
#include <vector>

namespace accelscope::memory {

std::optional<Climb> find_climb(std::span<const std::uint64_t> floors, bool by_steps) {
  const std::size_t count = floors.size();
  if (count < (by_steps ? least_steps : least_windows)) return std::nullopt;
  // What the first step allocates shows in the second's floor.
  const std::size_t settled = by_steps ? 1 : 0;

  // The holder may die at the very end, as a function's locals do.
  const auto top =
      std::max_element(floors.rbegin(), floors.rend() - static_cast<std::ptrdiff_t>(settled));
  std::vector<std::uint64_t> lasting(floors.begin(), top.base());
  std::uint64_t given_back = 0;
  for (std::size_t index = lasting.size() - 1; index > settled; --index) {
    lasting[index - 1] = std::min(lasting[index - 1], lasting[index]);
    given_back = std::max(given_back, floors[index - 1] - lasting[index - 1]);
  }

  Climb climb;
  for (std::size_t index = settled + 1; index < lasting.size(); ++index) {
    if (lasting[index] == lasting[index - 1]) continue;
    if (climb.rises++ == 0) climb.first = index;
    climb.last = index;
  }
  if (climb.rises < (by_steps ? std::min<std::size_t>(4, count - 2) : least_windows - 1))
    return std::nullopt;

  // A list that is emptied after each epoch gives back as much as it gains.
  const std::uint64_t start = lasting[climb.first - 1];
  if (lasting[climb.last] - start < 3 * given_back) return std::nullopt;

  // A cache that has filled stays level for longer than the gaps between its rises.
  const std::size_t level_for = count - 1 - climb.last;
  const bool recent = level_for * (climb.rises - 1) < 2 * (climb.last - climb.first);
  if (!recent && (by_steps || level_for > count / 8)) return std::nullopt;

  // One with random keys fills ever more slowly.
  const std::size_t half = (climb.last - climb.first + 1) / 2;
  const std::uint64_t early = lasting[climb.first - 1 + half] - start;
  const std::uint64_t late = lasting[climb.last] - lasting[climb.last - half];
  return 2 * late >= early ? std::optional(climb) : std::nullopt;
}

}  // namespace accelscope::memory
