#pragma once

#include <cstdint>
#include <optional>

#include "base/finding.h"
#include "check/access/batch.h"

namespace accelscope::check::access {

enum class Problem : std::uint8_t {
  out_of_bounds,
  wild_pointer,
  wrapped_offset,
  use_after_free,
  permission,
  misaligned,
  outside_view,
  uninitialized,
  race,
  harmless_race,  ///< The write changes nothing.
};

constexpr FindingKind kind_of(Problem problem) {
  switch (problem) {
    case Problem::out_of_bounds:
    case Problem::wild_pointer:
    case Problem::wrapped_offset:
      return FindingKind::out_of_bounds;
    case Problem::use_after_free:
      return FindingKind::use_after_free;
    case Problem::permission:
      return FindingKind::permission;
    case Problem::misaligned:
      return FindingKind::misaligned;
    case Problem::outside_view:
      return FindingKind::undeclared_access;
    case Problem::uninitialized:
      return FindingKind::uninitialized_read;
    case Problem::race:
    case Problem::harmless_race:
      break;
  }
  return FindingKind::race;
}

constexpr Severity severity_of(Problem problem) {
  const bool is_mild = problem == Problem::outside_view || problem == Problem::harmless_race;
  return is_mild ? Severity::warning : Severity::error;
}

struct Accessor {
  SiteId site = 0;
  Operation operation{};
  BlockId block = 0;
  ThreadId thread = 0;
};

/// A pointer's provenance: the buffer that it was derived from, and the argument if there is one.
enum class TargetId : std::uint32_t { none };

/// One problem of one instruction with one target. The details are those of its first lane.
struct Violation {
  Problem problem{};
  TargetId target{};
  Accessor access;
  std::optional<Accessor> earlier;  ///< The other side of a race.
  Address address = 0;
  std::uint64_t lane_bytes = 0;
  std::uint32_t alignment = 1;
  std::uint64_t first_bytes = 0;  ///< How many of that lane's bytes are at fault.

  std::uint64_t lanes = 0;
  std::uint64_t bytes = 0;
  std::uint64_t reach = 0;  ///< How far outside the buffer the farthest byte lies.
};

}  // namespace accelscope::check::access
