#include "cli/workers.h"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <stdexcept>

namespace accelscope::cli {
namespace {

TEST(Workers, OneThreadTakesTurnsInOrder) {
  std::vector<std::size_t> order;
  Workers(1).for_each(4, [&](std::size_t number) { order.push_back(number); });
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2, 3));
}

TEST(Workers, EveryInnerTurnRunsOnce) {
  constexpr std::size_t side = 40;
  std::vector<int> runs(side * side);
  Workers workers(5);
  workers.for_each(side, [&](std::size_t outer) {
    workers.for_each(side, [&](std::size_t inner) { ++runs[(outer * side) + inner]; });
  });
  EXPECT_THAT(runs, testing::Each(1));
}

TEST(Workers, AllThreadsHelpWithTheLastInnerLoop) {
  Workers workers(3);
  std::latch together(3);
  workers.for_each(3, [&](std::size_t outer) {
    if (outer == 1) workers.for_each(3, [&](std::size_t) { together.arrive_and_wait(); });
  });
  EXPECT_TRUE(together.try_wait());
}

TEST(Workers, AnExceptionReachesTheCaller) {
  Workers workers(3);
  std::atomic<int> running = 0;
  const auto turn = [&](std::size_t number) {
    if (number == 7) throw std::length_error("seven");
    ++running;
    std::this_thread::yield();
    --running;
  };
  EXPECT_THROW(workers.for_each(100, turn), std::length_error);
  EXPECT_EQ(running, 0);
}

}  // namespace
}  // namespace accelscope::cli
