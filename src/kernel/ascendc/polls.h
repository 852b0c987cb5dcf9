#pragma once

#include "kernel/ascendc/pipes.h"

namespace accelscope::kernel::ascendc {

/// Flags in GM that one core's scalar pipe stores, and another's reads until they change.
///
/// The store stays a plain write, so it races with other writes and plain reads as any does. It
/// also leaves a signal at its address. A poll acquires that, and is itself hidden from racecheck.
class Polls {
 public:
  Polls(Worker& worker, Pipes& pipes) : worker_(worker), pipes_(pipes) {}

  void after_store(const void* address, std::uint32_t bytes);
  /// Where the poll is to read: a copy, or else `address`, which is then checked as usual.
  const void* before_poll(const void* address, std::uint32_t bytes);

 private:
  /// Null unless racecheck is on, and the bytes are in GM and have been written.
  [[nodiscard]] Allocation* holder_of(const void* address, std::uint32_t bytes) const;
  check::access::RaceShadow& shadow_of(Allocation& allocation);

  Worker& worker_;
  Pipes& pipes_;
  Allocation* copy_ = nullptr;
};

}  // namespace accelscope::kernel::ascendc
