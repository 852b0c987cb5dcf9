#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "check/suppressions.h"

namespace accelscope::check {

enum class Tool : std::uint8_t { memcheck, initcheck, racecheck, synccheck };
inline constexpr std::array<std::string_view, 4> tool_names{"memcheck", "initcheck", "racecheck",
                                                            "synccheck"};

/// Set only under `check`, to the tools' names with commas between. The other settings' variables
/// start with it.
inline constexpr const char* tools_variable = "ACCELSCOPE_CHECK";

/// Launches by their numbers, with both ends included.
struct LaunchSpan {
  std::uint64_t first = 1;
  std::uint64_t last = UINT64_MAX;

  /// "3", "3-7" or "3-".
  static Result<LaunchSpan> parse(std::string_view text);
};

/// What the user asked of `check`. It reaches the traced processes through their environment.
struct Settings {
  static constexpr std::uint64_t most_guard_bytes = std::uint64_t{16} << 20U;
  static constexpr std::uint32_t most_kernel_cores = 1024;

  std::vector<std::string> tools{tool_names.begin(), tool_names.end()};
  std::vector<std::string> kernel_names;  ///< A kernel's name must contain one, if there are any.
  LaunchSpan launches;
  std::vector<Suppression> suppressions;
  std::uint64_t guard_bytes = 4096;  ///< On each side of a block.
  bool keeps_caching = false;        ///< PyTorch's device pools are left as they are.
  std::string triton = "auto";       ///< Where its kernels run. Only Python reads this.
  /// Of the CPU executor: how long a launch may go on with no block ending, and on how many cores.
  std::uint64_t kernel_milliseconds = 30'000;
  std::uint32_t kernel_cores = 1;

  [[nodiscard]] bool has(Tool tool) const;
  [[nodiscard]] bool uses_guards() const { return has(Tool::memcheck) && guard_bytes != 0; }
  [[nodiscard]] std::string tool_list() const;

  /// As NAME=VALUE entries.
  [[nodiscard]] std::vector<std::string> to_environment() const;

  /// What is absent or malformed keeps its default.
  static Settings from_environment();
};

}  // namespace accelscope::check
