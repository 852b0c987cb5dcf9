#pragma once

#include <gmock/gmock.h>

#include <vector>

#include "check/access/checker.h"

namespace accelscope::check::access {

/// One buffer and a checker, with block 0 running.
struct Rig {
  static constexpr Address base = 0x10000;

  explicit Rig(std::uint64_t size = 4096, CheckerOptions options = {})
      : buffer{.base = base, .size = size}, checker(options), target(checker.add_target(buffer)) {
    order().enter(0);
  }

  Ordering& order() { return checker.ordering(); }

  void next_block(BlockId block) {
    order().leave();
    order().enter(block);
  }

  /// `batch.first` is an offset here.
  std::vector<std::uint8_t> access(Batch batch) {
    batch.first += base;
    const auto allowed = checker.check(target, batch);
    return {allowed.begin(), allowed.end()};
  }

  void read(ThreadId thread, std::uint64_t offset, std::uint64_t bytes = 4) {
    access({.lane_bytes = bytes, .first = offset, .thread = thread});
  }

  void write(ThreadId thread, std::uint64_t offset, std::uint64_t bytes = 4) {
    access({.operation = Operation::write, .lane_bytes = bytes, .first = offset, .thread = thread});
  }

  void update(ThreadId thread, std::uint64_t offset, bool acquires, bool releases) {
    access({.operation = Operation::atomic_update,
            .acquires = acquires,
            .releases = releases,
            .lane_bytes = 4,
            .first = offset,
            .thread = thread});
  }

  [[nodiscard]] std::vector<Problem> problems() const {
    std::vector<Problem> found;
    for (const Violation& each : checker.violations()) found.push_back(each.problem);
    return found;
  }

  [[nodiscard]] bool has_race() const { return std::ranges::count(problems(), Problem::race) != 0; }
  [[nodiscard]] const Violation& first() const { return checker.violations().at(0); }

  Buffer buffer;
  Checker checker;
  TargetId target;
};

}  // namespace accelscope::check::access
