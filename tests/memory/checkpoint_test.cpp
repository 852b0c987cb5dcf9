// A ledger that goes on from checkpoints against one that sees every event.

#include "memory/checkpoint.h"

#include <gtest/gtest.h>

#include "events.h"
#include "trace/column.h"

namespace accelscope::memory {
namespace {

using trace::Event;
using trace::EventKind;

trace::ProcessInfo process() {
  trace::ProcessInfo info = trace::host_process();
  info.pools.push_back({.id = PoolId{2}, .name = "cuda", .family = "cuda"});
  info.pools.push_back({.id = PoolId{3}, .name = "torch.cuda", .parent = "cuda"});
  return info;
}

/// Of every kind, on so few addresses and threads that they keep meeting.
std::vector<Event> crowded_events(std::size_t count, std::uint64_t seed) {
  constexpr std::array common{EventKind::allocate, EventKind::allocate, EventKind::free,
                              EventKind::release,  EventKind::outcome,  EventKind::step};
  std::mt19937_64 random(seed);
  std::vector<Event> events(count);
  std::uint64_t time = 0;
  for (Event& event : events) {
    event = {.time = ++time,
             .address = 1 + random() % 40 * 64,
             .value = random() % 2 == 0 ? random() % 3 : random() % 100,
             .stack = static_cast<StackId>(random() % 9),
             .pool = static_cast<PoolId>(1 + random() % 3),
             .thread = static_cast<std::uint32_t>(random() % 2),
             .kind = random() % 2 == 0 ? common.at(random() % common.size())
                                       : static_cast<EventKind>(1 + random() % 73)};
    const bool is_gap = event.kind == EventKind::pause || event.kind == EventKind::resume;
    if ((is_gap || event.kind == EventKind::teardown) && random() % 16 != 0)
      event.kind = EventKind::allocate;
  }
  // A free that fails has left its block in place, so no other block comes between.
  for (std::size_t index = 2; index < count; ++index) {
    if (events[index].kind != EventKind::restore) continue;
    events[index - 2] = events[index - 1] = events[index];
    events[index - 2].kind = EventKind::allocate;
    events[index - 1].kind = EventKind::free;
  }
  // If a better source of steps came after a cut, the first sample of growth would start later.
  events.front() = trace::event_of(EventKind::step);
  return events;
}

/// All that is said of a pool's blocks, faults, steps and failures, as numbers.
std::vector<std::uint64_t> figures_of(const Pool& pool) {
  const PoolLedger& table = pool.ledger;
  std::vector<std::uint64_t> all;
  const auto add = [&](auto... numbers) {
    (all.push_back(static_cast<std::uint64_t>(numbers)), ...);
  };
  add(table.now().allocations, table.now().frees, table.now().live.bytes, table.at_end().live.bytes,
      table.peak().bytes, table.peak_time(), table.unmatched_frees(), table.forgotten().bytes,
      table.mapped_bytes(), pool.reserve.value_or(Reserve{}).peak_bytes, pool.work.totals.launches);
  for (const auto& [address, block] : table.table().live_blocks())
    add(address, block.size, table.stack_of(block), table.age_of(block), block.doubtful);
  for (const auto& portions : {table.portions_at_peak(), table.portions_at_end()}) {
    for (const Portion& each : portions)
      add(each.stack, each.tag.role, each.tag.owner, each.freed_in, each.bytes);
  }
  for (const Fault& each : table.faults()) add(each.kind, each.stack, each.count, each.address);
  for (const StepUsage& each : pool.course.rows()) add(each.step, each.min_bytes, each.max_bytes);
  for (const Series* series : {&pool.course.steps(), &pool.course.windows()}) {
    for (const Series::Sample& sample : series->samples()) {
      for (const Level& each : sample.levels) add(sample.time, each.site, each.low.bytes);
    }
  }
  for (const auto& [stack, each] : pool.shortages)
    add(stack, each.count, each.retried, each.outlived);
  return all;
}

trace::Checkpoint checkpoint_after(std::span<const Event> events, const trace::Checkpoint& before) {
  Ledger ledger(process());
  CheckLog checks;
  EXPECT_TRUE(before.events == 0 || restore_checkpoint(before, ledger, checks));
  ledger.apply(events);
  checks.apply(events);
  return {before.events + events.size(), events.back().time,
          save_checkpoint(ledger, checks).value()};
}

TEST(CheckpointTest, CuttingAnywhereChangesNothing) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const std::vector<Event> events = crowded_events(2000, seed);
    Ledger whole(process());
    whole.apply(events);
    whole.finish();

    std::span<const Event> rest = events;
    trace::Checkpoint checkpoint;
    for (const std::size_t count = 97 + seed; rest.size() > count; rest = rest.subspan(count))
      checkpoint = checkpoint_after(rest.first(count), checkpoint);
    Ledger cut(process());
    CheckLog checks;
    ASSERT_TRUE(restore_checkpoint(checkpoint, cut, checks));
    cut.apply(rest);
    cut.finish();

    EXPECT_EQ(cut.peak_bytes(), whole.peak_bytes());
    EXPECT_EQ(cut.steps().begun(), whole.steps().begun());
    for (std::size_t index = 0; index < whole.pools().size(); ++index)
      ASSERT_EQ(figures_of(*cut.pools().at(index)), figures_of(*whole.pools()[index])) << seed;
  }
}

/// With one byte of one section changed, and compressed again.
std::string with_wrong_byte(std::string_view state, std::mt19937_64& random) {
  trace::ByteReader in(state);
  trace::ByteWriter out;
  trace::ColumnCompressor compressor;
  for (std::uint64_t left = random() % 10; !in.done(); --left) {
    out.text(in.text());
    std::string section;
    trace::ColumnDecompressor().get(in, section, SIZE_MAX / 2);
    if (left == 0) section[random() % section.size()] = static_cast<char>(random());
    compressor.put(out, section, trace::Effort::quick);
  }
  return std::string(out.bytes());
}

TEST(CheckpointTest, AWrongOneIsRefusedOrHarmless) {
  const std::vector<Event> events = crowded_events(600, 1);
  const trace::Checkpoint sound = checkpoint_after(std::span(events).first(400), {});
  std::mt19937_64 random(2);
  int refused = 0;
  for (int round = 0; round < 400; ++round) {
    Ledger ledger(process());
    CheckLog checks;
    if (!restore_checkpoint({400, 400, with_wrong_byte(sound.state, random)}, ledger, checks)) {
      ++refused;
      ledger.apply(std::array{trace::event_of(EventKind::resume)});
    }
    ledger.apply(std::span(events).subspan(400));
    ledger.finish();
  }
  EXPECT_GT(refused, 20);
}

TEST(CheckpointTest, ASectionOfALaterReleaseIsSkipped) {
  trace::Checkpoint checkpoint = checkpoint_after(std::array{trace::allocation(64, 8)}, {});
  trace::ByteWriter later;
  later.text("later");
  later.text("anything");
  CheckLog checks;
  Ledger ledger(process());
  checkpoint.state.insert(0, later.bytes());
  ASSERT_TRUE(restore_checkpoint(checkpoint, ledger, checks));
  EXPECT_EQ(ledger.pools().front()->ledger.now().live, (Usage{1, 8}));
}

std::string without_section(std::string_view state, std::string_view unwanted) {
  trace::ByteWriter out;
  for (trace::ByteReader in(state); !in.done();) {
    const std::string_view name = in.text();
    const std::string_view column = in.text();
    if (name == unwanted) continue;
    out.text(name);
    out.text(column);
  }
  return std::string(out.bytes());
}

TEST(CheckpointTest, AnOlderOneMayLackAnySectionButTheBlocks) {
  const std::vector<Event> events = crowded_events(600, 1);
  const trace::Checkpoint sound = checkpoint_after(std::span(events).first(400), {});
  CheckLog checks;
  Ledger whole(process());
  ASSERT_TRUE(restore_checkpoint(sound, whole, checks));
  for (trace::ByteReader in(sound.state); !in.done(); in.text()) {
    const std::string_view name = in.text();
    SCOPED_TRACE(name);
    Ledger ledger(process());
    ASSERT_EQ(restore_checkpoint({400, 400, without_section(sound.state, name)}, ledger, checks),
              name != "blocks");
    if (name == "blocks") continue;
    EXPECT_EQ(ledger.pools().front()->ledger.now().live, whole.pools().front()->ledger.now().live);
    ledger.apply(std::span(events).subspan(400));
    ledger.finish();
  }
}

}  // namespace
}  // namespace accelscope::memory
