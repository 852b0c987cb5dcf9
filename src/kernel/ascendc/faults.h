#pragma once

// Findings that only this dialect can see.

#include <string>

#include "kernel/ascendc/vocabulary.h"
#include "kernel/executor/worker.h"

namespace accelscope::kernel::ascendc {

/// A misuse of the API. Its message goes on from "core 3".
struct Misuse {
  FindingKind kind;
  std::string message;
  std::string help;
  Severity severity = Severity::error;
  std::vector<check::RelatedPlace> related;
};

/// Unless the user has left out the tool that looks for it.
void report(Worker& worker, Site& site, Misuse misuse);
/// Reports it whatever the tools, and ends the launch.
[[noreturn]] void give_up(Worker& worker, Site& site, Misuse misuse);

/// An access to `allocation`, some of whose bytes are at fault.
struct BadAccess {
  check::access::Problem problem;
  bool is_write;
  Address address;
  std::uint64_t bytes;
  std::uint64_t bad_bytes;
  std::uint32_t alignment = 1;
};

/// In the words that the checkers use for their own.
check::Fault fault_of(Worker& worker, Actor actor, Allocation& allocation, BadAccess access);
void report(Worker& worker, check::Tool tool, const check::Fault& fault);

}  // namespace accelscope::kernel::ascendc
