#include "record/points.h"

#include <bit>
#include <cstring>
#include <span>

#include "record/annotations.h"
#include "record/loaded_object.h"
#include "record/recording.h"

namespace accelscope::record {
namespace {

using trace::Event;
using trace::EventKind;
using Details = std::span<const accelscope_detail>;

std::uint64_t string_of(const char* text) {
  return text == nullptr || *text == 0 ? 0 : row(Recording::definitions().passing_string(text));
}

/// Names and keys seldom change, so where one lies is a good guess at which it is. A literal cannot
/// change while its library is loaded; any other is compared, which costs a third of hashing. A
/// slot is written once, and a fork wipes them all.
struct alignas(64) KnownName {
  std::atomic<const char*> literal;  ///< Stored last.
  std::uint32_t unloads;             ///< As they were when `literal` was learned.
  std::atomic<std::uint32_t> string;
  std::atomic<bool> taken;
  std::array<char, 47> text;
};

constexpr unsigned known_name_bits = 11;
using KnownNames = std::array<KnownName, std::size_t{1} << known_name_bits>;
constinit std::atomic<KnownNames*> known_names{nullptr};

std::size_t slot_of(const char* name) {
  return (address_of(name) * 0x9e37'79b9'7f4a'7c15U) >> (64 - known_name_bits);
}

[[gnu::noinline]] std::uint64_t look_up_name(const char* name) {
  if (*name == 0) return 0;
  KnownNames* names = map_once(known_names, map_process_pages);
  if (names == nullptr) return row(Recording::definitions().string(name));
  KnownName& slot = (*names)[slot_of(name)];
  const std::uint32_t known = slot.string.load(std::memory_order_acquire);
  if (known != 0 && std::strcmp(name, slot.text.data()) == 0) return known;

  const std::string_view text(name);
  const std::uint32_t string = row(Recording::definitions().string(text));
  if (text.size() < slot.text.size() && !slot.taken.load(std::memory_order_relaxed) &&
      !slot.taken.exchange(true)) {
    std::ranges::copy(text, slot.text.begin());
    slot.unloads = the_recorder.unloads;
    slot.string.store(string, std::memory_order_release);
    if (LoadedObject::is_read_only(address_of(name))) slot.literal = name;
  }
  return string;
}

[[gnu::always_inline]] inline std::uint64_t name_of(const char* name) {
  if (name == nullptr) return 0;
  if (const KnownNames* names = known_names.load(std::memory_order_acquire)) [[likely]] {
    const KnownName& slot = (*names)[slot_of(name)];
    if (slot.literal.load(std::memory_order_acquire) == name &&
        slot.unloads == the_recorder.unloads.load(std::memory_order_relaxed)) [[likely]] {
      return slot.string.load(std::memory_order_relaxed);
    }
  }
  return look_up_name(name);
}

[[gnu::always_inline]] inline std::uint64_t title_of(const char* domain, const char* name) {
  return name_of(domain) << 32U | name_of(name);
}

/// Threads take numbers a thousand at a time, so that they seldom share a cache line.
accelscope_span new_span() {
  constexpr std::uint64_t batch = 1024;
  static constinit std::atomic<std::uint64_t> taken{batch};
  [[gnu::tls_model("initial-exec")]] static constinit thread_local std::uint64_t next = 0;
  if (next % batch == 0) next = taken.fetch_add(batch, std::memory_order_relaxed);
  return next++;
}

Event event_of(const accelscope_detail& detail, std::uint64_t key) {
  switch (detail.type) {
    case ACCELSCOPE_DETAIL_REQUEST:
      return {.address = string_of(detail.value.text), .kind = EventKind::request};
    case ACCELSCOPE_DETAIL_REAL:
      return {.address = std::bit_cast<Address>(detail.value.real),
              .value = key,
              .kind = EventKind::real_attribute};
    case ACCELSCOPE_DETAIL_TEXT:
      return {
          .address = string_of(detail.value.text), .value = key, .kind = EventKind::text_attribute};
    default:
      return {.address = static_cast<Address>(detail.value.integer),
              .value = key,
              .kind = EventKind::integer_attribute};
  }
}

void write_details(Recording& recording, Details details) {
  const char* last_key = nullptr;
  std::uint64_t key = 0;
  for (const accelscope_detail& detail : details) {
    if (detail.key != last_key) key = name_of(last_key = detail.key);
    const Event event = event_of(detail, key);
    &detail == details.data() ? recording.write(event) : recording.append(event);
  }
}

/// The details come first, so that a reader never has half of a point.
[[gnu::always_inline]] inline void write_point(Recording& recording, const Event& point,
                                               Details details) {
  if (details.empty()) [[likely]]
    return recording.write(point);
  write_details(recording, details);
  recording.append(point);
}

}  // namespace

accelscope_span begin_span(const char* domain, const char* name, const accelscope_detail* details,
                           size_t count) {
  Recording recording;
  if (!recording) return 0;
  const accelscope_span span = new_span();
  write_point(recording,
              {.address = span, .value = title_of(domain, name), .kind = EventKind::span_begin},
              {details, count});
  return span;
}

void end_span(accelscope_span span, const accelscope_detail* details, size_t count) {
  if (span == 0) return;
  if (Recording recording; recording) {
    write_point(recording, {.address = span, .kind = EventKind::span_end}, {details, count});
  }
}

uint64_t span_clock() {
  return start() && the_recorder.wants_events() ? trace::read_clock(settings().clock) : 0;
}

void write_span_since(uint64_t start, const char* domain, const char* name,
                      const accelscope_detail* details, size_t count) {
  if (start == 0) return;
  if (Recording recording; recording) {
    const std::uint64_t title = title_of(domain, name);
    const trace::TimeScale since{start, the_recorder.control->time.nanoseconds_per_tick};
    write_point(recording,
                {.address = since.nanoseconds(trace::read_clock(settings().clock)),
                 .value = title,
                 .kind = EventKind::span},
                {details, count});
  }
}

void write_instant(const char* domain, const char* name, const accelscope_detail* details,
                   size_t count) {
  if (Recording recording; recording) {
    write_point(recording, {.value = title_of(domain, name), .kind = EventKind::instant},
                {details, count});
  }
}

void write_counter(const char* domain, const char* name, double value) {
  if (Recording recording; recording) {
    recording.write({.address = std::bit_cast<Address>(value),
                     .value = title_of(domain, name),
                     .kind = EventKind::counter});
  }
}

void write_link(const char* parent, const char* child) {
  if (Recording recording; recording) {
    recording.write(
        {.address = string_of(child), .value = string_of(parent), .kind = EventKind::link});
  }
}

}  // namespace accelscope::record
