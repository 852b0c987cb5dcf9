#include "memory/timeline.h"

namespace accelscope::memory {
namespace {

template <class Tally>
std::size_t row_for(std::uint64_t name, std::unordered_map<StringId, std::size_t>& rows,
                    std::vector<Tally>& tallies) {
  const auto [entry, added] = rows.try_emplace(static_cast<StringId>(name), tallies.size());
  if (added) tallies.push_back({.name = entry->first});
  return entry->second;
}

void add_change(std::int64_t& net, std::uint64_t before, std::uint64_t after) {
  net = static_cast<std::int64_t>(static_cast<std::uint64_t>(net) + after - before);
}

}  // namespace

void Timeline::add(const trace::Event& event, LiveBytes live) {
  using trace::EventKind;
  if (event.kind == EventKind::mark) {
    const std::size_t index = row_for(event.value, mark_rows_, marks_);
    MarkTally& mark = marks_[index];
    mark = {mark.name, mark.count + 1, event.time, live.host, live.device};
  } else if (event.kind == EventKind::range_begin) {
    const std::size_t index = row_for(event.value, range_rows_, ranges_);
    ++ranges_[index].unfinished;
    open_[event.address] = {index, event.time, live};
  } else if (const auto begun = open_.extract(event.address)) {
    RangeTally& range = ranges_[begun.mapped().tally];
    --range.unfinished;
    ++range.count;
    range.total_time += event.time - begun.mapped().time;
    add_change(range.net_bytes, begun.mapped().live.host, live.host);
    add_change(range.net_device_bytes, begun.mapped().live.device, live.device);
  }
}

}  // namespace accelscope::memory
