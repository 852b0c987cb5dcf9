#include "memory/ledger.h"

#include <gmock/gmock.h>

#include "events.h"
#include "memory/reachability.h"

namespace accelscope::memory {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using trace::allocation;
using trace::Event;
using trace::event_of;
using trace::EventKind;
using trace::RegionKind;
using trace::release;

Ledger replay(const std::vector<Event>& events,
              const trace::ProcessInfo& process = trace::host_process()) {
  Ledger ledger(process);
  ledger.apply(events);
  return ledger;
}

const PoolLedger& host(const Ledger& ledger) { return ledger.pools()[0]->ledger; }

std::vector<FindingKind> faults(const Ledger& ledger) {
  std::vector<FindingKind> kinds;
  for (const Fault& fault : host(ledger).faults()) kinds.push_back(fault.kind);
  return kinds;
}

trace::ProcessInfo forked_process() {
  trace::ProcessInfo process = trace::host_process();
  process.forked = true;
  return process;
}

TEST(Ledger, AFailedFreeLeavesTheBlockLive) {
  const Ledger ledger =
      replay({allocation(16, 8), release(16), event_of(EventKind::restore, 16), release(16)});
  EXPECT_THAT(faults(ledger), IsEmpty());
  EXPECT_EQ(host(ledger).now().frees, 1U);
}

TEST(Ledger, AForkedChildMayFreeItsParentsBlocksButNotTwiceItsOwn) {
  const Ledger ledger =
      replay({release(64), allocation(16, 8), release(16), release(16)}, forked_process());
  EXPECT_THAT(faults(ledger), ElementsAre(FindingKind::double_free));
  EXPECT_EQ(host(ledger).unmatched_frees(), 1U);
}

TEST(Ledger, APoolThatCanBeBypassedAccusesNoOne) {
  const std::vector events{allocation(16, 8), allocation(16, 8), release(99)};
  trace::ProcessInfo process = trace::host_process();
  EXPECT_EQ(faults(replay(events, process)).size(), 2U);
  process.pools[0].bypass = "mallocx";
  EXPECT_THAT(faults(replay(events, process)), IsEmpty());
}

TEST(Ledger, TheEndIsBeforeTeardown) {
  const Ledger ledger =
      replay({allocation(16, 8, 1), event_of(EventKind::teardown), release(16), release(16)});
  EXPECT_EQ(host(ledger).at_end().live, (Usage{1, 8}));
  EXPECT_THAT(host(ledger).sites_at_end(), ElementsAre(SiteUsage{StackId{1}, {1, 8}}));
  EXPECT_THAT(faults(ledger), ElementsAre(FindingKind::double_free));
}

TEST(Ledger, OnlyARecordedMappingIsFollowedThroughARemap) {
  const Ledger ledger =
      replay({event_of(EventKind::map, 100, 50), event_of(EventKind::unmap, 100, 50),
              event_of(EventKind::remap, 300, 70), event_of(EventKind::unmap, 900, 50),
              event_of(EventKind::remap, 1000, 70)});
  EXPECT_EQ(host(ledger).now().live, (Usage{1, 70}));
}

TEST(Ledger, TheSameAddressInTwoPoolsIsTwoBlocksAndOnlyHostMemoryAddsUp) {
  trace::ProcessInfo process = trace::host_process();
  process.pools.push_back({.id = PoolId{2}, .name = "arena"});
  const Ledger ledger = replay({allocation(16, 100), allocation(16, 40, 0, PoolId{2})}, process);
  EXPECT_EQ(ledger.pools()[1]->ledger.peak().bytes, 40U);
  EXPECT_EQ(ledger.peak_bytes(), 100U);
  EXPECT_THAT(faults(ledger), IsEmpty());
}

TEST(Ledger, ResidentMemoryIsSplitAtItsHighestSample) {
  const Ledger ledger = replay({allocation(16, 300), event_of(EventKind::resident, 100, 1000),
                                release(16), event_of(EventKind::resident, 100, 700)});
  EXPECT_EQ(ledger.highest_resident()->unexplained(), 600U);
  EXPECT_EQ(ledger.last_resident()->total, 700U);
}

TEST(Ledger, ExtremeValuesDoNotWrap) {
  const Ledger ledger = replay({allocation(UINT64_MAX - 9, UINT64_MAX), allocation(0, 1),
                                allocation(UINT64_MAX, 1), release(UINT64_MAX - 9)});
  EXPECT_EQ(host(ledger).now().live, (Usage{1, 1}));
  EXPECT_THAT(faults(ledger), IsEmpty());
}

TEST(Ledger, MemoryFollowsTheLiveSetEvenIfNoAddressIsReused) {
  Ledger ledger = replay({allocation(0, 8)});
  constexpr Address last = Address{12} * BlockTable::remembered_frees * 16;
  for (Address address = 16; address <= last; address += 16) {
    ledger.apply(std::array{allocation(address, 8), release(address)});
  }
  EXPECT_LT(host(ledger).table().entry_count(), 5U * BlockTable::remembered_frees);
  ledger.apply(
      std::array{release(0), release(last - Address{16} * (BlockTable::remembered_frees - 1))});
  EXPECT_THAT(faults(ledger), ElementsAre(FindingKind::double_free));
}

TEST(Ledger, RangesMayOverlap) {
  std::vector events{event_of(EventKind::range_begin, 1, 5), allocation(16, 8),
                     event_of(EventKind::range_begin, 2, 5), event_of(EventKind::range_end, 1),
                     event_of(EventKind::range_end, 77)};
  events[3].time = 40;
  const RangeTally range = replay(events).timeline().ranges().at(0);
  EXPECT_EQ(std::tuple(range.count, range.unfinished, range.total_time, range.net_bytes),
            std::tuple(1U, 1U, 40U, 8));
}

std::vector<Address> unreachable(const Ledger& ledger,
                                 const std::vector<trace::ScannedPointer>& pointers) {
  Reachability reachability(ledger);
  for (const auto& pointer : pointers) reachability.add(pointer);
  std::vector<Address> addresses;
  for (const Event& event : reachability.finish(0)) addresses.push_back(event.address);
  return addresses;
}

TEST(Reachability, FollowsChainsAndInnerPointersButNotCycles) {
  const Ledger ledger =
      replay({allocation(100, 32), allocation(200, 32), allocation(300, 32), allocation(400, 32)});
  EXPECT_THAT(unreachable(ledger, {{RegionKind::heap, 108, 216},
                                   {RegionKind::root, 8, 100},
                                   {RegionKind::heap, 300, 400},
                                   {RegionKind::heap, 400, 300}}),
              ElementsAre(300, 400));
}

TEST(Reachability, AStalePointerInFreedMemoryHoldsNothing) {
  const std::vector events{allocation(100, 32), allocation(200, 32), release(100)};
  EXPECT_THAT(unreachable(replay(events), {{RegionKind::heap, 108, 200}}), ElementsAre(200));
  EXPECT_THAT(unreachable(replay(events), {{RegionKind::root, 108, 200}}), IsEmpty());
}

TEST(Reachability, AnInheritedBlockHoldsWhatItPointsTo) {
  const std::vector events{allocation(200, 32)};
  EXPECT_THAT(unreachable(replay(events, forked_process()), {{RegionKind::heap, 8, 200}}),
              IsEmpty());
  EXPECT_THAT(unreachable(replay(events), {{RegionKind::heap, 8, 200}}), ElementsAre(200));
}

TEST(Reachability, TheAllocatorsPointerToTheNextChunkHoldsNothing) {
  const Ledger ledger = replay({allocation(96, 24)});
  EXPECT_THAT(unreachable(ledger, {{RegionKind::allocator_data, 8, 112}}), ElementsAre(96));
  EXPECT_THAT(unreachable(ledger, {{RegionKind::allocator_data, 8, 96}}), IsEmpty());
}

}  // namespace
}  // namespace accelscope::memory
