#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "memory/summary.h"

namespace accelscope::memory {

/// The most that a pool may hold, on any one device in any one process.
struct PeakBudget {
  enum class Kind : std::uint8_t { bytes, more_bytes, more_percent };

  /// "2G", "torch.cuda=1.5GiB", "+64M" or "host=+10%".
  static Result<PeakBudget> parse(std::string_view text);

  std::string pool;  ///< Empty for every pool that no other budget names.
  Kind kind = Kind::bytes;
  double amount = 0;
};

/// `baseline` is the peak that a relative budget adds to.
std::optional<Finding> check_peak(std::span<const PeakBudget> budgets, const PoolSummary& pool,
                                  std::uint64_t baseline);

}  // namespace accelscope::memory
