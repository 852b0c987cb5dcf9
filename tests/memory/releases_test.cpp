#include <gmock/gmock.h>

#include "events.h"
#include "memory/ledger.h"

namespace accelscope::memory {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using trace::allocation;
using trace::Event;
using trace::EventKind;
using trace::Outcome;

constexpr PoolId first{1};
constexpr PoolId second{2};
constexpr PoolId pinned{3};
constexpr PoolId cache{4};
constexpr Address handle = trace::handle_bit | 64U;

Event on(PoolId pool, EventKind kind, Address address, std::uint64_t value = 0,
         std::uint32_t thread = 0) {
  return {.address = address, .value = value, .pool = pool, .thread = thread, .kind = kind};
}

Event begins(Address address, PoolId guess = first, std::uint32_t thread = 0) {
  return on(guess, EventKind::release, address, 0, thread);
}

Event ends(Address address, Outcome outcome = Outcome::done, std::uint32_t thread = 0) {
  return on(PoolId::none, EventKind::outcome, address, static_cast<std::uint64_t>(outcome), thread);
}

Ledger replay(const std::vector<Event>& events) {
  Ledger ledger({.pools = {{.id = first, .name = "npu", .family = "npu"},
                           {.id = second, .name = "npu", .device = 1, .family = "npu"},
                           {.id = pinned, .name = "npu.pinned", .family = "npu"},
                           {.id = cache, .name = "cache", .parent = "npu"}}});
  ledger.apply(events);
  ledger.finish();
  return ledger;
}

std::uint64_t live(const Ledger& ledger, PoolId pool) {
  return ledger.pools()[row(pool) - 1]->ledger.now().live.bytes;
}

std::vector<FindingKind> faults(const Ledger& ledger) {
  std::vector<FindingKind> kinds;
  for (const Pool* pool : ledger.pools()) {
    for (const Fault& fault : pool->ledger.faults()) kinds.push_back(fault.kind);
  }
  return kinds;
}

TEST(Releases, AnotherThreadMayGetTheAddressBeforeTheFreeReturns) {
  const Ledger ledger = replay({allocation(16, 8, 0, first), begins(16, first, 7),
                                allocation(16, 4, 0, first), ends(16, Outcome::done, 7)});
  EXPECT_THAT(faults(ledger), IsEmpty());
  EXPECT_EQ(live(ledger, first), 4U);
}

TEST(Releases, AFreeThatNeverReturnedIsJudged) {
  EXPECT_THAT(faults(replay({allocation(16, 8, 0, first), begins(16), ends(16), begins(16)})),
              ElementsAre(FindingKind::double_free));
}

TEST(Releases, TheCurrentDeviceDecidesOnlyBetweenEqualAddresses) {
  const Ledger ledger = replay({allocation(16, 8, 0, first), allocation(16, 4, 0, second),
                                allocation(32, 2, 0, first), begins(16, second), ends(16),
                                begins(32, second), ends(32)});
  EXPECT_THAT(faults(ledger), IsEmpty());
  EXPECT_EQ(live(ledger, first), 8U);
  EXPECT_EQ(live(ledger, second), 0U);
}

TEST(Releases, WhatAnOutcomeExcuses) {
  const auto unknown = [](Outcome outcome) {
    return faults(replay({begins(16), ends(16, outcome)}));
  };
  const auto again = [](Outcome outcome) {
    return faults(
        replay({allocation(16, 8, 0, first), begins(16), ends(16), begins(16), ends(16, outcome)}));
  };
  EXPECT_THAT(unknown(Outcome::done), ElementsAre(FindingKind::invalid_free));
  EXPECT_THAT(unknown(Outcome::refused), ElementsAre(FindingKind::invalid_free));
  EXPECT_THAT(unknown(Outcome::vouched), IsEmpty());
  EXPECT_THAT(again(Outcome::vouched), ElementsAre(FindingKind::double_free));
  EXPECT_THAT(again(Outcome::trusted), IsEmpty());
}

TEST(Releases, ARefusedFreeKeepsTheBlockAndIsAFaultOnlyOfTheWrongFunction) {
  const Ledger busy = replay({allocation(16, 8, 0, first), begins(16), ends(16, Outcome::refused)});
  const Ledger wrong =
      replay({allocation(16, 8, 0, pinned), begins(16), ends(16, Outcome::refused)});
  EXPECT_THAT(faults(busy), IsEmpty());
  EXPECT_THAT(faults(wrong), ElementsAre(FindingKind::invalid_free));
  EXPECT_EQ(live(busy, first) + live(wrong, pinned), 16U);
}

TEST(Releases, AHandleLivesUntilItsLastReferenceAndMappingAreGone) {
  std::vector events{on(first, EventKind::create, handle, 100),
                     on(first, EventKind::retain, handle),
                     on(first, EventKind::attach, 4096, handle),
                     begins(handle),
                     ends(handle),
                     begins(handle),
                     ends(handle)};
  EXPECT_EQ(live(replay(events), first), 100U);
  events.push_back(on(PoolId::none, EventKind::detach, 4096, 100));
  EXPECT_EQ(live(replay(events), first), 0U);
  EXPECT_THAT(faults(replay(events)), IsEmpty());
}

TEST(Releases, AfterAResetANewBlockMayCoverAnOldOne) {
  const Event block = allocation(16, 8, 0, first);
  EXPECT_THAT(faults(replay({block, on(first, EventKind::reset, 0), block})), IsEmpty());
  EXPECT_THAT(faults(replay({block, on(second, EventKind::reset, 0), block})),
              ElementsAre(FindingKind::overlapping_allocation));
}

TEST(Shortages, ACachesFailureReplacesTheDriversThatLedToIt) {
  const Ledger ledger = replay(
      {on(first, EventKind::out_of_memory, 0, 200), on(cache, EventKind::out_of_memory, 0, 150)});
  EXPECT_EQ(ledger.pools()[0]->shortages.at(StackId::none).count, 0U);
  EXPECT_EQ(ledger.pools()[3]->shortages.at(StackId::none).bytes, 150U);
}

TEST(Shortages, OnlyAsLargeABlockCountsAsARetry) {
  const auto retried = [](std::uint64_t bytes) {
    const Ledger ledger = replay({on(first, EventKind::out_of_memory, 0, 200),
                                  allocation(8, 1, 0, first), allocation(16, bytes, 0, first)});
    return ledger.pools()[0]->shortages.at(StackId::none).retried;
  };
  EXPECT_EQ(retried(200), 1U);
  EXPECT_EQ(retried(199), 0U);
}

}  // namespace
}  // namespace accelscope::memory
