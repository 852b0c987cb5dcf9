#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace accelscope::memory {

/// Some of the steps, which are numbered from 1. By default, all.
struct StepSelection {
  /// "3", "3-7", "3-" or a list of those, separated by commas.
  static Result<StepSelection> parse(std::string_view text);

  [[nodiscard]] bool is_all() const { return spans.empty(); }
  [[nodiscard]] bool includes(std::uint64_t step) const;
  [[nodiscard]] std::uint64_t first() const;
  [[nodiscard]] std::uint64_t last() const;

  std::vector<std::pair<std::uint64_t, std::uint64_t>> spans;
};

/// What the user asked of an analysis.
struct Options {
  std::vector<std::string> own_paths;
  StepSelection steps;
  /// What was allocated between the first two marks must be freed by the third.
  std::optional<std::array<std::string, 3>> freed_by;
  bool keeps_history = false;  ///< For the page: see `History`.
  bool launches = false;       ///< Keep what each launch was allowed to touch.
};

}  // namespace accelscope::memory
