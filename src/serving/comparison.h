#pragma once

#include <string>
#include <vector>

#include "serving/summary.h"

namespace accelscope::serving {

/// The median of one stage or latency in two runs.
struct StageChange {
  enum class Verdict : std::uint8_t { slower, faster, noise, too_few, added, removed };
  static constexpr std::array<std::string_view, 6> verdict_names{"slower",  "faster", "noise",
                                                                 "too-few", "added",  "removed"};

  std::string name;
  BatchType type{};
  bool is_latency = false;  ///< Of whole requests: ttft, tpot or e2e.
  std::optional<Distribution> before;
  std::optional<Distribution> after;
  Verdict verdict{};
  /// How far the ratio of the two may be off, as a fraction, by how much each run varies in itself.
  std::optional<double> noise;
  /// What the change adds to the second run's time, as a share of that with requests in flight.
  double weight = 0;

  [[nodiscard]] std::string label() const;
};

constexpr std::string_view name_of(StageChange::Verdict verdict) {
  return StageChange::verdict_names.at(static_cast<std::size_t>(verdict));
}

/// Latencies first, then stages, the real changes before the rest. None if either is null.
std::vector<StageChange> compare(const Summary* first_run, const Summary* second_run);

/// For the real changes that are large enough to matter.
std::vector<Finding> find_regressions(const std::vector<StageChange>& changes);

/// How the two runs' load differs, if it does so much that their times are bound to. Else empty.
std::string compare_loads(const Summary& before, const Summary& after);

}  // namespace accelscope::serving
