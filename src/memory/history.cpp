#include "memory/history.h"

#include <algorithm>
#include <utility>

namespace accelscope::memory {
namespace {

/// The changes of an instant that goes pass to the next that stays. The last always stays.
void keep_highest(std::vector<Instant>& instants, std::uint64_t slice) {
  std::vector<Instant> kept;
  Instant passed;
  for (auto first = instants.begin(); first != instants.end();) {
    const auto last = std::find_if(first, instants.end(), [&](const Instant& each) {
      return each.time / slice != first->time / slice;
    });
    const auto highest = std::ranges::max_element(first, last, {}, &Instant::bytes);
    for (; first != last; ++first) {
      const bool stays = first == highest || first->outlasts(slice) || first + 1 == instants.end();
      for (const Instant::Change& change : std::exchange(first->changes, {})) passed.add(change);
      if (!stays) continue;
      passed.sum_changes();
      first->changes.assign(passed.changes.begin(), passed.changes.end());
      passed.changes.clear();
      kept.push_back(std::move(*first));
    }
  }
  instants = std::move(kept);
}

std::size_t count_changes(const std::vector<Instant>& instants) {
  std::size_t count = 0;
  for (const Instant& instant : instants) count += instant.changes.size();
  return count;
}

}  // namespace

void Instant::add(const Change& change) {
  if (changes.size() == changes.capacity()) {
    sum_changes();
    changes.reserve(2 * changes.size() + 2);
  }
  changes.push_back(change);
}

void Instant::sum_changes() {
  std::ranges::sort(changes, {}, &Change::site);
  std::size_t sums = 0;
  for (const Change& change : changes) {
    if (sums != 0 && changes[sums - 1].site == change.site) {
      // Unsigned, since the sizes in a damaged trace can be anything.
      Change& sum = changes[sums - 1];
      sum.bytes = static_cast<std::int64_t>(static_cast<std::uint64_t>(sum.bytes) +
                                            static_cast<std::uint64_t>(change.bytes));
      sum.blocks += change.blocks;
    } else {
      changes[sums++] = change;
    }
  }
  changes.resize(sums);
  std::erase_if(changes, [](const Change& sum) { return sum.bytes == 0 && sum.blocks == 0; });
}

std::uint64_t thin_out(std::vector<Instant>& instants, std::size_t most_instants,
                       std::size_t most_changes, std::uint64_t slice) {
  if (instants.empty()) return slice;
  const std::uint64_t latest = std::ranges::max_element(instants, {}, &Instant::time)->time;
  while ((instants.size() > most_instants || count_changes(instants) > most_changes) &&
         slice <= latest / 2) {
    slice *= 2;
    keep_highest(instants, slice);
  }
  return slice;
}

}  // namespace accelscope::memory
