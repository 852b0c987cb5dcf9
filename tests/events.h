#pragma once

// Short ways to write a trace by hand.

#include <ostream>
#include <random>
#include <vector>

#include "trace/process.h"

namespace accelscope::trace {

inline constexpr PoolId host_pool{1};

inline Event allocation(Address address, std::uint64_t size, std::uint32_t stack = 0,
                        PoolId pool = host_pool) {
  return {0, address, size, StackId{stack}, pool, 0, EventKind::allocate};
}

inline Event release(Address address, std::uint32_t stack = 0, PoolId pool = host_pool) {
  return {0, address, 0, StackId{stack}, pool, 0, EventKind::free};
}

inline Event event_of(EventKind kind, Address address = 0, std::uint64_t value = 0) {
  return {0, address, value, StackId::none, host_pool, 0, kind};
}

inline ProcessInfo host_process() {
  return {.pid = 7,
          .name = "test",
          .ending = Ending::exit,
          .pools = {{.id = host_pool, .name = "host", .host_memory = true}}};
}

/// Events of every kind, with numbers of every width, some of which repeat.
inline std::vector<Event> random_events(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto number = [&] {
    return random() % 3 == 0 ? random() % 8 : random() >> (random() % 64);
  };
  std::vector<Event> events;
  events.reserve(count);
  std::uint64_t time = 0;
  while (events.size() < count) {
    time += random() >> (24 + random() % 40);
    events.push_back({time, number(), number(), static_cast<StackId>(number()),
                      static_cast<PoolId>(number() % 4096),
                      static_cast<std::uint32_t>(random() % 3),
                      static_cast<EventKind>(1 + random() % 73)});
  }
  return events;
}

inline std::vector<Event> read_all(ProcessReader& reader) {
  std::vector<Event> all;
  for (auto events = reader.next(); !events.empty(); events = reader.next()) {
    all.insert(all.end(), events.begin(), events.end());
  }
  return all;
}

inline void PrintTo(const Event& event, std::ostream* out) {
  *out << "kind " << static_cast<int>(event.kind) << " at " << event.time << ": " << event.address
       << ", " << event.value;
}

}  // namespace accelscope::trace
