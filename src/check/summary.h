#pragma once

// What a report says about checking, besides the findings.

#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "check/launch.h"

namespace accelscope::check {

/// Launches that were checked in the same way.
struct Coverage {
  Depth depth = unchecked;
  std::string why_not;  ///< Why they were checked no better. May be empty.
  std::uint64_t launches = 0;
  std::vector<std::string> kernels;  ///< The first few.
};

struct LaunchSummary {
  std::int32_t pid = 0;
  std::uint64_t number = 0;
  std::string kernel;
  std::optional<Frame> where;
  Depth depth = unchecked;
  std::string why_not;
  std::vector<LaunchRange> ranges;
  std::vector<LaunchRange> allowed;  ///< Sorted and joined.
};

struct Summary {
  std::string tools;               ///< With commas between.
  std::vector<Coverage> coverage;  ///< Deepest first.
  std::uint64_t suppressed = 0;
  std::optional<std::vector<LaunchSummary>> launches;  ///< If they were asked for.
};

}  // namespace accelscope::check
