#include "memory/check_log.h"

#include <algorithm>

#include "memory/checks.h"

namespace accelscope::memory {

using trace::Event;
using trace::EventKind;

void CheckLog::apply(std::span<const Event> events) {
  for (const Event& event : events) {
    if (trace::is_check_event(event.kind)) add(event);
  }
}

void CheckLog::add(const Event& event) {
  switch (event.kind) {
    case EventKind::fault_count:
      counts_[event.address] += event.value;
      break;
    case EventKind::checked_launch:
      open_[event.address] = event;
      break;
    case EventKind::check_total:
      if (const auto launch = open_.extract(event.address)) {
        const Outcome outcome{static_cast<StringId>(launch.mapped().value), event.value};
        ++ended_.try_emplace(outcome, Launches{event.address}).first->second.count;
      }
      break;
    case EventKind::launch_range:
    case EventKind::launch_detail:
      break;
    default:
      descriptions_.push_back(event);
  }
}

void CheckLog::replay(CheckReader& reader) const {
  std::vector<Event> events = descriptions_;
  for (const auto& [cause, count] : counts_)
    events.push_back({.address = cause, .value = count, .kind = EventKind::fault_count});
  for (const auto& [number, launch] : open_) events.push_back(launch);
  reader.apply(events);

  std::vector<std::pair<Outcome, Launches>> ended(ended_.begin(), ended_.end());
  std::ranges::sort(ended, {}, [](const auto& each) { return each.second.first; });
  for (const auto& [outcome, launches] : ended)
    reader.add_launches(outcome.first, outcome.second, launches.count);
}

}  // namespace accelscope::memory
