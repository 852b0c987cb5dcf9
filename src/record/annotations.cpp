#include "record/annotations.h"

#include "record/recording.h"

namespace accelscope::record {

using trace::EventKind;

void write_step() {
  if (Recording recording; recording) recording.write({.kind = EventKind::step});
}

void write_mark(std::string_view name) {
  if (Recording recording; recording) {
    recording.write({.value = row(Recording::definitions().string(name)), .kind = EventKind::mark});
  }
}

std::uint64_t new_range() {
  static constinit std::atomic<std::uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

bool begin_range(std::uint64_t range, std::string_view name) {
  Recording recording;
  if (!recording) return false;
  const StringId text = Recording::definitions().string(name);
  recording.write({.address = range, .value = row(text), .kind = EventKind::range_begin});
  return true;
}

void end_range(std::uint64_t range) {
  if (range == 0) return;
  if (Recording recording; recording) {
    recording.write({.address = range, .kind = EventKind::range_end});
  }
}

}  // namespace accelscope::record
