#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "check/access/checker.h"

namespace accelscope::check::access {

/// A launch of a tile language such as Triton, whose interpreter computes with arrays of pointers.
///
/// A pointer carries its target in its high bits. Arithmetic, selection and reshaping keep them, so
/// each lane is judged by the argument that it came from without the interpreter's help:
///
///     pointer = address + (target << target_shift), and wrapped_bit if its offset overflowed
class TileLaunch {
 public:
  static constexpr std::uint32_t target_shift = 50;
  static constexpr std::uint64_t wrapped_bit = std::uint64_t{1} << 63U;
  static constexpr std::uint32_t max_targets = (wrapped_bit >> target_shift) - 1;

  TileLaunch(CheckerOptions options, std::array<std::uint32_t, 3> grid)
      : checker_(options), grid_(grid) {}

  /// What to add to an address in `buffer` to make a pointer. Its `contents` must be set.
  std::uint64_t add_target(Buffer& buffer, std::optional<View> view, std::string name);

  /// Ends the running program. Programs are numbered with the first axis running fastest.
  void start_program(BlockId program);

  [[nodiscard]] static bool lacks_targets(const Batch& pointers);

  /// Checks a batch whose addresses are pointers, and says where in this process each lane is to
  /// go. Those that may not go ahead are sent to a spare word that holds zero.
  void check(const Batch& pointers, std::span<Address> places);

  /// Empty if the last batch read nothing unwritten. Else, for each lane, 0 or the number of its
  /// violation, from 1.
  [[nodiscard]] std::span<const std::uint32_t> unwritten() const { return unwritten_; }

  [[nodiscard]] const std::vector<Violation>& violations() const { return checker_.violations(); }
  [[nodiscard]] std::string explain(const Violation& violation) const;
  [[nodiscard]] const std::string& name_of(TargetId target) const { return names_.at(row(target)); }

 private:
  void check_part(std::uint32_t tag, const Batch& batch, std::span<Address> places);
  [[nodiscard]] std::string name_of(BlockId program) const;

  Checker checker_;
  std::array<std::uint32_t, 3> grid_;
  std::vector<std::string> names_{""};
  bool is_running_ = false;

  std::uint64_t spare_ = 0;
  std::vector<Address> addresses_;
  std::vector<std::uint8_t> pending_;
  std::vector<std::uint8_t> part_;
  std::vector<std::uint32_t> unwritten_;
};

}  // namespace accelscope::check::access
