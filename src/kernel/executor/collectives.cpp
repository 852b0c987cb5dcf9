#include "kernel/executor/collectives.h"

#include <array>
#include <bit>

namespace accelscope::kernel {
namespace {

void for_each_lane(std::uint32_t lanes, auto visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<std::uint32_t>(std::countr_zero(lanes)));
}

}  // namespace

void complete(Wait wait, std::uint32_t met, std::span<Exchange> lanes) {
  if (wait == Wait::warp_barrier) return;
  std::array<std::uint64_t, 32> given;
  for_each_lane(met, [&](std::uint32_t lane) { given[lane] = lanes[lane].value; });
  const auto those_that = [&](auto test) {
    std::uint32_t found = 0;
    for_each_lane(met, [&](std::uint32_t lane) { found |= test(given[lane]) ? 1U << lane : 0; });
    return found;
  };
  const std::uint32_t common =
      wait == Wait::ballot ? those_that([](std::uint64_t value) { return value != 0; }) : met;

  for_each_lane(met, [&](std::uint32_t lane) {
    Exchange& own = lanes[lane];
    if (wait == Wait::shuffle) {
      const bool takes_part =
          own.source_lane < given.size() && ((met >> own.source_lane) & 1U) != 0;
      if (takes_part) own.value = given[own.source_lane];
    } else if (wait == Wait::match) {
      own.value = those_that([&](std::uint64_t value) { return value == given[lane]; });
    } else {
      own.value = common;
    }
  });
}

}  // namespace accelscope::kernel
