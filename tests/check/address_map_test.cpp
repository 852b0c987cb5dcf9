#include "check/address_map.h"

#include <gmock/gmock.h>

#include <thread>

namespace accelscope::check {
namespace {

using testing::ElementsAre;
using Kind = Verdict::Kind;
using Answer = std::pair<Kind, std::uint64_t>;

constexpr Answer fine{Kind::allowed, 0};

class AddressRules : public testing::Test {
 protected:
  auto add(Source source, Address start, std::uint64_t bytes, Permission permission = read_write) {
    const auto added = map.add({.range = {start, bytes}, .source = source});
    if (permission != read_write) map.protect(0, {start, bytes}, permission);
    return added;
  }

  Answer ask(Address start, std::uint64_t bytes, Permission needed,
             const LaunchScope* scope = nullptr) const {
    const Verdict verdict = map.check(0, {start, bytes}, needed, scope);
    return {verdict.kind, verdict.bad_bytes};
  }

  static LaunchScope given(Address start, std::uint64_t bytes) { return {true, {{start, bytes}}}; }

  AddressMap map;
};

TEST_F(AddressRules, NeighboursAreNotMerged) {
  add(Source::runtime, 0x1000, 0x100);
  add(Source::runtime, 0x1100, 0x100);
  EXPECT_EQ(ask(0x10f0, 0x20, readable), Answer(Kind::out_of_bounds, 16));
  EXPECT_EQ(map.check(0, {0x10f0, 0x20}, readable).block->range, (Range{0x1000, 0x100}));
  EXPECT_EQ(ask(0x10f0, 0x10, readable), fine);
}

TEST_F(AddressRules, AReadOnlyNeighbourStaysReadOnly) {
  add(Source::region, 0x1000, 0x100);
  add(Source::region, 0x1100, 0x100, readable);
  EXPECT_EQ(ask(0x1100, 4, writable), Answer(Kind::permission, 4));
  EXPECT_THAT(map.allowed(0),
              ElementsAre(LaunchRange{0x1000, 0x100}, LaunchRange{0x1100, 0x100, readable}));
}

TEST_F(AddressRules, AWritableNeighbourStaysWritable) {
  add(Source::region, 0x1000, 0x100, readable);
  add(Source::region, 0x1100, 0x100);
  EXPECT_EQ(ask(0x1100, 4, writable), fine);
}

TEST_F(AddressRules, AHeapAtTheStartOfItsAllocationIsCutOut) {
  add(Source::runtime, 0x1000, 0x1000);
  add(Source::heap, 0x1000, 0x800);
  add(Source::region, 0x1000, 0x100);
  EXPECT_THAT(map.allowed(0), ElementsAre(LaunchRange{0x1000, 0x100}, LaunchRange{0x1800, 0x800}));
  EXPECT_EQ(ask(0x1100, 8, readable), Answer(Kind::out_of_bounds, 8));
}

TEST_F(AddressRules, WhatAHeapLeavesKeepsItsPermission) {
  add(Source::runtime, 0x1000, 0x1000, readable);
  add(Source::heap, 0x1400, 0x400);
  EXPECT_THAT(map.allowed(0), ElementsAre(LaunchRange{0x1000, 0x400, readable},
                                          LaunchRange{0x1800, 0x800, readable}));
}

TEST_F(AddressRules, AHeapThatWrapsIsRefused) {
  add(Source::runtime, 0x1000, 0x100);
  EXPECT_EQ(add(Source::heap, 0xffff'ffff'ffff'fff0, 0x20).error(), Refusal::wraps);
  EXPECT_THAT(map.allowed(0), ElementsAre(LaunchRange{0x1000, 0x100}));
}

TEST_F(AddressRules, AHeapAcrossTwoAllocationsIsRefused) {
  add(Source::runtime, 0x1000, 0x1000);
  add(Source::runtime, 0x2000, 0x1000);
  EXPECT_EQ(add(Source::heap, 0x1800, 0x1000).error(), Refusal::outside);
}

TEST_F(AddressRules, APermissionForPartOfABlockSplitsIt) {
  add(Source::runtime, 0x1000, 0x1000);
  map.protect(0, {0x1000, 0x100}, readable);
  EXPECT_THAT(map.allowed(0),
              ElementsAre(LaunchRange{0x1000, 0x100, readable}, LaunchRange{0x1100, 0xf00}));
  EXPECT_EQ(ask(0x10fc, 8, read_write), Answer(Kind::permission, 4));
}

TEST_F(AddressRules, TheNarrowerRangeWins) {
  add(Source::runtime, 0x1000, 0x1000);
  add(Source::region, 0x1400, 0x100, readable);
  EXPECT_EQ(ask(0x1400, 4, writable), Answer(Kind::permission, 4));
  EXPECT_EQ(ask(0x1500, 4, writable), fine);
}

TEST_F(AddressRules, AnArgumentInheritsItsBlocksPermission) {
  add(Source::runtime, 0x1000, 0x100, readable);
  const LaunchScope scope = given(0x1000, 0x100);
  EXPECT_EQ(ask(0x1000, 4, writable, &scope), Answer(Kind::permission, 4));
  EXPECT_THAT(map.allowed(0, &scope), ElementsAre(LaunchRange{0x1000, 0x100, readable}));
}

TEST_F(AddressRules, AnArgumentDoesNotReviveAFreedBlock) {
  map.free(*add(Source::runtime, 0x1000, 0x100));
  const LaunchScope scope = given(0x1000, 0x100);
  EXPECT_EQ(ask(0x1000, 4, readable, &scope), Answer(Kind::use_after_free, 4));
  EXPECT_THAT(map.allowed(0, &scope), ElementsAre());
}

TEST_F(AddressRules, ARegionDiesWithItsParent) {
  add(Source::runtime, 0x1000, 0x1000);
  add(Source::heap, 0x1400, 0x400);
  add(Source::region, 0x1400, 0x100);
  map.free(0, 0x1000, Source::runtime);
  EXPECT_EQ(ask(0x1400, 4, readable), Answer(Kind::use_after_free, 4));
}

TEST_F(AddressRules, ABlockThatIsNoArgumentIsOnlyUndeclared) {
  add(Source::runtime, 0x1000, 0x1000);
  add(Source::runtime, 0x8000, 0x100);
  const LaunchScope scope = given(0x1000, 0x40);
  EXPECT_EQ(ask(0x8000, 4, readable, &scope), Answer(Kind::undeclared, 4));
  EXPECT_EQ(ask(0x103c, 8, readable, &scope), Answer(Kind::undeclared, 4));
  EXPECT_EQ(ask(0x1000, 0x40, readable, &scope), fine);
  EXPECT_EQ(ask(0x9000, 4, readable, &scope), Answer(Kind::wild, 4));
}

TEST_F(AddressRules, TheListAndTheCheckAgreeOnAManualBlock) {
  add(Source::runtime, 0x1000, 0x1000);
  add(Source::manual, 0x1000, 0x40);
  EXPECT_THAT(map.allowed(0), ElementsAre(LaunchRange{0x1000, 0x1000}));
  EXPECT_EQ(ask(0x1040, 4, readable), fine);
  const LaunchScope sized{.sized = true};
  EXPECT_THAT(map.allowed(0, &sized), ElementsAre(LaunchRange{0x1000, 0x40}));
  EXPECT_EQ(ask(0x103c, 4, readable, &sized), fine);
  EXPECT_EQ(ask(0x1040, 4, readable, &sized), Answer(Kind::undeclared, 4));
}

TEST_F(AddressRules, ASharedRangeCountsItsReferences) {
  add(Source::shared, 0x1000, 0x100);
  add(Source::shared, 0x1000, 0x100);
  EXPECT_TRUE(map.free(0, 0x1000, Source::shared));
  EXPECT_EQ(ask(0x1000, 4, readable), fine);
  EXPECT_TRUE(map.free(0, 0x1000, Source::shared));
  EXPECT_EQ(ask(0x1000, 4, readable).first, Kind::use_after_free);
  EXPECT_FALSE(map.free(0, 0x1000, Source::shared));
}

TEST_F(AddressRules, ABlockIsFreedByItsIdentity) {
  const auto longer = add(Source::manual, 0x1000, 0x100);
  const auto shorter = add(Source::manual, 0x1000, 0x10);
  EXPECT_EQ(map.free(*shorter)->block.range.bytes, 0x10);
  EXPECT_FALSE(map.free(*shorter));
  EXPECT_EQ(ask(0x1000, 0x100, readable), fine);
  add(Source::manual, 0x1000, 0x10);
  EXPECT_EQ(map.free(*longer)->block.range.bytes, 0x100);
}

/// A linear search would take minutes.
TEST_F(AddressRules, ManyBlocksAreFreedHighestFirst) {
  constexpr Address count = 200'000;
  for (Address index = 1; index <= count; ++index) add(Source::runtime, index << 8U, 0x80);
  for (Address index = count; index != 0; --index)
    ASSERT_TRUE(map.free(0, index << 8U, Source::driver));
  EXPECT_EQ(map.live_outermost_blocks(0), 0);
  EXPECT_EQ(ask(0x100, 1, readable).first, Kind::use_after_free);
  EXPECT_EQ(ask(count << 8U, 1, readable).first, Kind::wild) << "old frees are forgotten";
}

TEST_F(AddressRules, AWritablePartLosesNothingOfAReadOnlyBlock) {
  add(Source::runtime, 0x1000, 0x1000, readable);
  add(Source::region, 0x1400, 0x100);
  EXPECT_EQ(ask(0x1800, 4, readable), fine);
  EXPECT_EQ(ask(0x1400, 4, writable), Answer(Kind::permission, 4));
}

TEST_F(AddressRules, ARemovedPartLeavesAHoleOnlyInAHeap) {
  add(Source::runtime, 0x1000, 0x1000);
  map.free(*add(Source::region, 0x1400, 0x100));
  EXPECT_EQ(ask(0x1400, 4, readable), fine);
  const auto heap = add(Source::heap, 0x1400, 0x400);
  map.free(*add(Source::region, 0x1400, 0x100));
  EXPECT_EQ(ask(0x1400, 4, readable), Answer(Kind::use_after_free, 4));
  map.free(*heap);
  EXPECT_EQ(ask(0x1400, 4, readable), fine);
}

TEST_F(AddressRules, ABlockEndsAtTheRequestedSizeWithinTheDriversPadding) {
  add(Source::driver, 0x1000, 160);
  add(Source::runtime, 0x1000, 100);
  EXPECT_EQ(ask(0x1000, 151, writable), Answer(Kind::out_of_bounds, 51));
}

TEST_F(AddressRules, BeingAnArgumentWritesNothing) {
  map.add({.range = {0x1000, 0x100}, .follows_contents = true});
  const LaunchScope scope = given(0x1000, 0x100);
  EXPECT_EQ(ask(0x1000, 0x100, readable, &scope), fine);
  EXPECT_EQ(map.touch(0, {0x1000, 0x100}, false).bytes, 0x100);
  map.touch(0, {0x1000, 0x10}, true);
  const Scatter rest = map.touch(0, {0x1000, 0x100}, false);
  EXPECT_EQ((Range{rest.first, rest.bytes}), (Range{0x10, 0xf0}));
}

TEST_F(AddressRules, ThreadsAndDevicesDoNotMix) {
  constexpr Address count = 2000;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (Address thread = 0; thread < 4; ++thread) {
    threads.emplace_back([this, thread] {
      for (Address index = 1; index <= count; ++index) {
        const Range range{(2 * index + thread / 2) << 8U, 0x10 + thread % 2};
        const auto block = map.add({.device = static_cast<int>(thread % 2), .range = range});
        if (index % 2 == 0) map.free(*block);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(map.live_outermost_blocks(0), count);
  EXPECT_EQ(map.live_outermost_blocks(1), count);
  EXPECT_EQ(ask(0x200, 0x11, readable), Answer(Kind::out_of_bounds, 1));
  EXPECT_EQ(map.check(1, {0x200, 0x11}, readable).kind, Kind::allowed);
}

TEST_F(AddressRules, AnAccessRunsOnIntoTheNextMappingAndNoFurther) {
  add(Source::mapping, 0x1000, 0x1000);
  add(Source::mapping, 0x2000, 0x1000);
  EXPECT_EQ(ask(0x1800, 0x1800, writable), fine);
  EXPECT_EQ(ask(0x1800, 0x1808, writable), Answer(Kind::out_of_bounds, 8));
  EXPECT_EQ(ask(0x1800, UINT64_MAX, writable).first, Kind::out_of_bounds);
}

TEST_F(AddressRules, AnEmptyAccessTestsItsAddress) {
  add(Source::runtime, 0x1000, 0x100);
  EXPECT_EQ(ask(0x10ff, 0, readable), fine);
  EXPECT_EQ(ask(0x1100, 0, readable), Answer(Kind::wild, 0));
  EXPECT_EQ(add(Source::region, 0x1000, 0).error(), Refusal::empty);
}

TEST_F(AddressRules, AHeapAdoptsTheRegionsThatCameFirst) {
  add(Source::runtime, 0x1000, 0x1000);
  add(Source::region, 0x1500, 0x100);
  add(Source::heap, 0x1400, 0x400);
  EXPECT_THAT(map.allowed(0), ElementsAre(LaunchRange{0x1000, 0x400}, LaunchRange{0x1500, 0x100},
                                          LaunchRange{0x1800, 0x800}));
}

}  // namespace
}  // namespace accelscope::check
