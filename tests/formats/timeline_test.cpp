#include <gmock/gmock.h>

#include <random>

#include "formats/timeline/envelope.h"
#include "formats/timeline/lanes.h"

namespace accelscope::formats::timeline {
namespace {

using testing::ElementsAre;
using Pair = std::pair<std::uint64_t, std::uint64_t>;

std::vector<std::size_t> lanes_of(const std::vector<Pair>& slices) {
  Lanes lanes;
  std::vector<std::size_t> found;
  found.reserve(slices.size());
  for (const auto& [begin, end] : slices) found.push_back(lanes.place(begin, end));
  return found;
}

TEST(Lanes, WhatNestsOrFollowsSharesOne) {
  EXPECT_THAT(lanes_of({{2, 3}, {3, 5}, {1, 5}, {5, 5}, {6, 9}, {0, 9}}), testing::Each(0));
}

TEST(Lanes, WhatOverlapsOrBeginsTogetherDoesNot) {
  EXPECT_THAT(lanes_of({{1, 4}, {2, 5}, {3, 6}, {4, 7}, {4, 8}}), ElementsAre(0, 1, 2, 0, 3));
}

TEST(Lanes, OneSpanMayHoldAnyNumberOfOthers) {
  std::vector<Pair> slices;
  for (std::uint64_t time = 1; time < 9000; time += 2) slices.emplace_back(time, time + 1);
  slices.emplace_back(0, 9000);
  EXPECT_THAT(lanes_of(slices), testing::Each(0));
}

TEST(Lanes, EveryLaneOfARandomHistoryNests) {
  std::mt19937_64 random(1);
  std::vector<Pair> slices;
  for (std::uint64_t now = 10'000; slices.size() < 3000; now += random() % 4) {
    const std::uint64_t end = random() % 50 == 0 ? now - 100 : now;
    slices.emplace_back(end - random() % (random() % 100 == 0 ? 5000 : 6), end);
  }
  const std::vector<std::size_t> lanes = lanes_of(slices);
  for (std::size_t later = 0; later < slices.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (lanes[earlier] != lanes[later]) continue;
      const auto [first, second] = std::pair(slices[earlier], slices[later]);
      const bool follows = first.second <= second.first;
      const bool holds = second.first < first.first && first.second <= second.second;
      ASSERT_TRUE(follows || holds) << earlier << " and " << later;
    }
  }
}

TEST(Envelope, KeepsTheExtremesAndTheLastOfEachMillisecond) {
  std::vector<Pair> kept;
  const auto keep = [&](std::uint64_t time, std::uint64_t value) {
    kept.emplace_back(time, value);
  };
  Envelope envelope;
  for (const auto& [time, value] : std::vector<Pair>{
           {1, 5}, {2, 9}, {2, 3}, {3, 1}, {4, 2}, {5, 4}, {1'000'000, 4}, {3'000'000, 0}}) {
    envelope.add(time, value, keep);
  }
  envelope.flush(keep);
  EXPECT_THAT(kept, ElementsAre(Pair(2, 9), Pair(3, 1), Pair(5, 4), Pair(3'000'000, 0)));
}

}  // namespace
}  // namespace accelscope::formats::timeline
