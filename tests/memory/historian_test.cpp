#include "memory/historian.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "events.h"

namespace accelscope::memory {
namespace {

using trace::allocation;
using trace::Event;
using trace::event_of;
using trace::EventKind;
using trace::release;

/// Bytes and blocks by line. Stack N is line N.
using Lines = std::map<std::uint32_t, std::pair<std::int64_t, std::int64_t>>;

constexpr PoolId inner_pool{2};

trace::Catalog catalog_of(std::uint32_t lines) {
  trace::Catalog catalog;
  const StringId file = catalog.add("a.py");
  for (std::uint32_t line = 1; line <= lines; ++line) {
    catalog.frames.push_back({.kind = trace::FrameKind::python, .file = file, .line = line});
    catalog.stacks.push_back({StackId::none, FrameId{line}});
  }
  return catalog;
}

struct Replayed {
  History history;
  std::vector<Usage> peaks;

  explicit Replayed(const std::vector<Event>& events, const Options& options = {},
                    std::uint32_t lines = 20) {
    trace::ProcessInfo process = trace::host_process();
    process.pools.push_back({.id = inner_pool, .name = "inner", .parent = "host"});
    const trace::Catalog catalog = catalog_of(lines);
    const symbols::Origins origins(catalog, {});
    Ledger ledger(process, options);
    Historian historian(ledger);
    for (const Event& event : events) {
      historian.add({&event, 1});
      ledger.apply({&event, 1});
    }
    ledger.finish();
    history = historian.finish(origins);
    for (const Pool* pool : ledger.pools()) peaks.push_back(pool->ledger.peak());
  }

  void apply(const Instant& instant, Lines& lines) const {
    for (const Instant::Change& change : instant.changes) {
      const std::uint32_t line = history.places[pool().sites[change.site].line].frame.line;
      lines[line].first += change.bytes;
      lines[line].second += change.blocks;
    }
    std::erase_if(lines, [](const auto& line) { return line.second == Lines::mapped_type{}; });
  }

  [[nodiscard]] const PoolHistory& pool() const { return history.pools.back(); }

  [[nodiscard]] std::vector<std::uint64_t> bytes_of(bool Instant::* mark) const {
    std::vector<std::uint64_t> bytes;
    for (const Instant& instant : pool().instants) {
      if (instant.*mark) bytes.push_back(instant.bytes);
    }
    return bytes;
  }
};

std::vector<Event> timed(std::vector<Event> events) {
  std::uint64_t time = 0;
  for (Event& event : events) event.time = time += 1000;
  return events;
}

Event inner(Event event) {
  event.pool = inner_pool;
  return event;
}

/// Bursts and lulls of blocks that never overlap, and whose number wanders.
std::vector<Event> random_life(std::size_t count, std::uint64_t seed, std::uint32_t lines) {
  std::mt19937_64 random(seed);
  std::vector<Event> events;
  std::vector<Address> live;
  for (std::uint64_t time = 0; events.size() < count; events.back().time = time) {
    time += random() % 5000 == 0 ? 10'000'000 : random() % 100;
    if (live.empty() || random() % 100 < 51) {
      live.push_back((events.size() + 1) << 20U);
      events.push_back(allocation(live.back(), 1 + random() % 9999,
                                  static_cast<std::uint32_t>(1 + random() % lines)));
    } else {
      std::swap(live[random() % live.size()], live.back());
      events.push_back(release(live.back()));
      live.pop_back();
    }
  }
  return events;
}

TEST(Historian, EveryInstantIsAStateThatThePoolWasIn) {
  for (const std::size_t count : {1, 50, 5000, 60'000}) {
    const std::vector<Event> events = random_life(count, count, 20);
    const Replayed replayed(events);
    std::map<Address, Event> live;
    std::size_t applied = 0;
    Lines model;
    Lines shown;
    for (const Instant& instant : replayed.pool().instants) {
      for (; applied < std::min<std::size_t>(instant.event, count); ++applied) {
        const Event& block =
            live.try_emplace(events[applied].address, events[applied]).first->second;
        const int sign = events[applied].kind == EventKind::allocate ? 1 : -1;
        model[row(block.stack)].first += sign * static_cast<std::int64_t>(block.value);
        model[row(block.stack)].second += sign;
      }
      std::erase_if(model, [](const auto& line) { return line.second.second == 0; });
      replayed.apply(instant, shown);
      ASSERT_EQ(shown, model) << "after event " << applied << " of " << count;
      ASSERT_EQ(instant.time, events[applied - 1].time);
    }
    EXPECT_EQ(applied, count);
    EXPECT_LE(replayed.pool().instants.size(), 4096);
    EXPECT_GE(replayed.pool().instants.size(), std::min<std::size_t>(count / 2, 1000));
    EXPECT_EQ(replayed.bytes_of(&Instant::is_peak), std::vector{replayed.peaks[0].bytes});
  }
}

TEST(Historian, KeepsASpikeThatIsNotThePeakAndTheLullAfterIt) {
  std::vector<Event> events{allocation(1 << 20, 9000), release(1 << 20)};
  for (int pair = 0; pair < 50'000; ++pair) {
    events.push_back(allocation(1 << 20, pair == 20'000 ? 5000 : 10));
    events.push_back(release(1 << 20));
  }
  events = timed(events);
  for (Event& event : std::span(events).subspan(40'004)) event.time += 5'000'000;
  const Replayed replayed(events);
  const auto& instants = replayed.pool().instants;
  const auto spike = std::ranges::find(instants, 5000, &Instant::bytes);
  ASSERT_NE(spike, instants.end());
  EXPECT_EQ(spike[1].bytes, 0);
  EXPECT_EQ(spike[1].time, spike->time + 1000);
}

TEST(Historian, SumsUpTheSmallestOfManySitesWithoutLosingAByte) {
  std::vector<Event> events;
  for (std::uint32_t line = 1; line <= 9000; ++line) {
    events.push_back(allocation(Address{line} << 20U, line, line));
  }
  const Replayed replayed(timed(events), {}, 9000);
  EXPECT_LT(replayed.pool().sites.size(), 4010);
  Lines lines;
  for (const Instant& instant : replayed.pool().instants) replayed.apply(instant, lines);
  EXPECT_EQ(lines[9000].first, 9000);
  EXPECT_EQ(lines[7001].first, 7001);
  EXPECT_EQ(lines[0], Lines::mapped_type(7000 * 7001 / 2, 7000));
}

TEST(Historian, ThePeakAndTheEndFollowTheSelectedSteps) {
  const Event step = event_of(EventKind::step);
  const std::vector<Event> events =
      timed({allocation(0x1000, 900), release(0x1000), step, allocation(0x1000, 30),
             allocation(0x2000, 5), release(0x1000), step, allocation(0x3000, 800), step});
  const Replayed replayed(events, {.steps = *StepSelection::parse("2")});
  EXPECT_EQ(replayed.bytes_of(&Instant::is_peak), std::vector<std::uint64_t>{35});
  EXPECT_EQ(replayed.bytes_of(&Instant::is_end), std::vector<std::uint64_t>{5});
  ASSERT_EQ(replayed.history.steps.size(), 3);
  EXPECT_EQ(replayed.history.steps[1].time, 7000);
}

TEST(Historian, ARoleThatIsFoundLateHoldsFromTheBlocksBirth) {
  const Replayed replayed(
      timed({allocation(0x1000, 64, 1), allocation(0x2000, 8, 1),
             event_of(EventKind::role, 0x1010, static_cast<std::uint64_t>(Role::weights))}));
  const Instant& first = replayed.pool().instants.front();
  ASSERT_EQ(first.changes.size(), 1);
  EXPECT_EQ(replayed.pool().sites[first.changes[0].site].role, Role::weights);
}

TEST(Historian, AMappingThatIsCutCountsOnce) {
  const Replayed replayed(timed(
      {event_of(EventKind::map, 0x10000, 0x3000), event_of(EventKind::unmap, 0x11000, 0x1000)}));
  Lines lines;
  replayed.apply(replayed.pool().instants[0], lines);
  EXPECT_EQ(lines, (Lines{{0, {0x3000, 1}}}));
  replayed.apply(replayed.pool().instants[1], lines);
  EXPECT_EQ(lines, (Lines{{0, {0x2000, 2}}}));
}

TEST(Historian, MapsSegmentsAtTheFailureThePeakAndTheEnd) {
  const Replayed replayed(timed(
      {allocation(0x9000, 500),  // Not the inner pool's.
       allocation(0x1000, 100), allocation(0x2000, 200),
       inner(event_of(EventKind::reserved, 0, 300)), inner(allocation(0x1000, 40)),
       inner(allocation(0x1000 + 40, 10)), inner(allocation(0x2000, 190)), inner(release(0x1000)),
       inner(release(0x2000)), inner(event_of(EventKind::out_of_memory, 0, 250)), release(0x2000),
       inner(event_of(EventKind::reserved, 0, 100))}));
  std::vector<std::array<std::uint64_t, 5>> maps;
  for (const SegmentMap& map : replayed.pool().maps) {
    maps.push_back({map.count, map.reserved, map.bytes, map.free_bytes, map.largest_gap});
  }
  EXPECT_EQ(maps, (decltype(maps){
                      {2, 300, 300, 290, 200}, {2, 300, 300, 60, 50}, {1, 100, 100, 90, 50}}));
  EXPECT_EQ(replayed.bytes_of(&Instant::is_failure), std::vector<std::uint64_t>{10});
  EXPECT_TRUE(replayed.history.pools[0].maps.empty());
}

TEST(Historian, SurvivesADamagedTrace) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    std::vector<Event> events = trace::random_events(20'000, seed);
    for (Event& event : events) event.pool = PoolId{1 + row(event.pool) % 2};
    const Replayed replayed(events);
    EXPECT_TRUE(std::ranges::is_sorted(replayed.pool().instants, {}, &Instant::time));
  }
}

}  // namespace
}  // namespace accelscope::memory
