#include "check/byte_states.h"

namespace accelscope::check {

void ByteStates::change(Range range, std::uint8_t clear, std::uint8_t set) {
  if (range.start == range.end()) return;
  const auto split_at = [&](Address at) {
    return runs_.try_emplace(at, std::prev(runs_.upper_bound(at))->second).first;
  };
  const auto last = split_at(range.end());
  const auto first = split_at(range.start);
  for (auto run = first; run != last; ++run)
    run->second = static_cast<std::uint8_t>((run->second & ~clear) | set);
  const auto beyond = std::next(last);
  for (auto run = first; run != beyond;) {
    const bool continues = run != runs_.begin() && std::prev(run)->second == run->second;
    run = continues ? runs_.erase(run) : std::next(run);
  }
}

Scatter Contents::lacking(Range range, std::uint8_t bit) const {
  Scatter found;
  states_.for_each(range, [&](Range run, std::uint8_t state) {
    if ((state & bit) != 0) return;
    if (found.bytes == 0) found.first = run.start;
    found.bytes += run.bytes;
  });
  return found;
}

}  // namespace accelscope::check
