#include "memory/trend.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace accelscope::memory {
namespace {

template <class Floor>
std::optional<Climb> climb_of(std::uint64_t count, Floor floor, bool by_steps = true) {
  std::vector<std::uint64_t> floors(count);
  for (std::uint64_t index = 0; index < count; ++index) floors[index] = floor(index);
  return find_climb(floors, by_steps);
}

std::uint64_t steady(std::uint64_t step) { return step; }

TEST(Trend, ASteadyClimbStartsAfterTheWarmUp) {
  const Climb climb = climb_of(40, steady).value_or(Climb{});
  EXPECT_EQ(climb.first, 2U);
  EXPECT_EQ(climb.last, 39U);
  EXPECT_EQ(climb.rises, 38U);
}

TEST(Trend, NeedsEnoughSamples) {
  EXPECT_FALSE(climb_of(0, steady));
  EXPECT_FALSE(climb_of(least_steps - 1, steady));
  EXPECT_TRUE(climb_of(least_steps, steady));
  EXPECT_FALSE(climb_of(least_windows - 1, steady, false));
  EXPECT_TRUE(climb_of(least_windows, steady, false));
}

TEST(Trend, AClimbMayBeRareOrLateOrEndWithItsHolder) {
  EXPECT_TRUE(climb_of(60, [](std::uint64_t step) { return step / 10; }));
  EXPECT_TRUE(climb_of(60, [](std::uint64_t step) { return std::max<std::uint64_t>(step, 50); }));
  EXPECT_TRUE(climb_of(60, [](std::uint64_t step) { return step % 59; }));
}

TEST(Trend, CachesAndEpochsAreNoClimb) {
  EXPECT_FALSE(climb_of(60, [](std::uint64_t /*step*/) { return 7U; }));
  EXPECT_FALSE(climb_of(60, [](std::uint64_t step) { return std::min<std::uint64_t>(step, 40); }));
  EXPECT_FALSE(climb_of(60, [](std::uint64_t step) { return step % 12; }));
  EXPECT_FALSE(climb_of(60, [](std::uint64_t step) { return 10'000 - 10'000 / (step + 1); }));
}

}  // namespace
}  // namespace accelscope::memory
