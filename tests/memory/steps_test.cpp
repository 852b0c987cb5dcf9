#include "memory/steps.h"

#include <gtest/gtest.h>

#include <initializer_list>

namespace accelscope::memory {
namespace {

using trace::EventKind;
using trace::StepSource;

trace::Event step_from(StepSource source, std::uint32_t stack = 0) {
  return {.value = static_cast<std::uint64_t>(source),
          .stack = StackId{stack},
          .kind = EventKind::step};
}

std::uint64_t steps_of_optimizers(std::initializer_list<std::uint32_t> stacks) {
  Steps steps;
  for (const std::uint32_t stack : stacks) steps.add(step_from(StepSource::optimizer, stack));
  return steps.completed();
}

TEST(Steps, OptimizersOfOneLoopTakeOneStep) {
  EXPECT_EQ(steps_of_optimizers({1, 1, 1}), 3U);
  EXPECT_EQ(steps_of_optimizers({1, 2, 1, 2, 1, 2}), 3U);
  EXPECT_EQ(steps_of_optimizers({1, 1, 2, 2, 2}), 5U);
}

TEST(Steps, EachParameterMayHaveItsOwnOptimizer) {
  Steps steps;
  for (std::uint32_t call = 0; call < 2000; ++call)
    steps.add(step_from(StepSource::optimizer, 200 - call % 200));
  EXPECT_EQ(steps.completed(), 10U);
}

TEST(Steps, ABetterSourceTakesOver) {
  Steps steps;
  steps.add(step_from(StepSource::optimizer));
  steps.add(step_from(StepSource::optimizer));
  EXPECT_TRUE(steps.add(step_from(StepSource::api)).restarted);
  EXPECT_FALSE(steps.add(step_from(StepSource::optimizer)).ended);
  EXPECT_EQ(steps.completed(), 1U);
  EXPECT_EQ(steps.source(), StepSource::api);
}

TEST(Steps, AStepEndsWithItsOwnRangeAndNotWithAnInnerOne) {
  Steps steps;
  steps.add(step_from(StepSource::range));
  steps.add({.address = 1, .kind = EventKind::range_begin});
  steps.add({.address = 2, .kind = EventKind::range_begin});
  EXPECT_FALSE(steps.add({.address = 2, .kind = EventKind::range_end}).ended);
  EXPECT_EQ(steps.begun(), 1U);
  EXPECT_TRUE(steps.add({.address = 1, .kind = EventKind::range_end}).ended);
  EXPECT_EQ(steps.completed(), 1U);
}

}  // namespace
}  // namespace accelscope::memory
