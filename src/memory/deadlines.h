#pragma once

#include <array>
#include <span>
#include <string>

#include "memory/pool.h"

namespace accelscope::memory {

/// Checks that what was allocated between marks A and B is freed by mark C, each time they come
/// round.
class Deadlines {
 public:
  explicit Deadlines(std::array<std::string, 3> marks) : marks_(std::move(marks)) {}

  /// Adds the blocks that are late to their pools' `overdue`.
  void add_mark(std::span<Pool* const> pools, std::string_view name);

  [[nodiscard]] const std::array<std::string, 3>& marks() const { return marks_; }
  [[nodiscard]] std::uint64_t checks() const { return checks_; }

 private:
  /// How many allocations each pool had had.
  using Counts = std::vector<std::uint64_t>;

  void check(std::span<Pool* const> pools);

  std::array<std::string, 3> marks_;
  std::optional<Counts> opened_;
  std::vector<std::pair<Counts, Counts>> due_;
  std::uint64_t checks_ = 0;
};

}  // namespace accelscope::memory
