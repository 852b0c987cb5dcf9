#include "record/annotations.h"

#include "record/recording.h"

namespace accelscope::record {

namespace {

using trace::EventKind;

[[gnu::tls_model("initial-exec")]] constinit thread_local FixedText<200> owner;

}  // namespace

void write_step(trace::StepSource source) {
  if (Recording recording; recording) {
    recording.write({.value = static_cast<std::uint64_t>(source), .kind = EventKind::step});
  }
}

std::uint32_t begin_owner(std::string_view name) {
  const auto token = static_cast<std::uint32_t>(owner.view().size());
  owner << (token == 0 || name.empty() ? "" : "/") << name;
  this_thread.has_owner = !owner.view().empty();
  return token;
}

void end_owner(std::uint32_t token) {
  owner.shorten(token);
  this_thread.has_owner = !owner.view().empty();
}

std::string_view current_owner() { return owner.view(); }

void write_owner(Address address, std::string_view name) {
  if (Recording recording; recording) {
    recording.write({.address = address,
                     .value = row(Recording::definitions().string(name)),
                     .kind = EventKind::owner});
  }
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
