#pragma once

// Facts about the machine that this command runs on.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace accelscope::cli {

std::string host_name();

/// Those that this process may run on. At least 1.
std::size_t usable_cores();

/// The most that the wall clock is off by, in nanoseconds, as NTP or PTP has told the kernel.
/// Nothing if the clock is not synchronised.
std::optional<std::uint64_t> clock_error();

/// A cgroup of this process that accounts for memory.
struct MemoryCgroup {
  bool is_unified = false;  ///< Version 2.
  Path root;
  Path group;  ///< Absolute, as if `root` were "/".
};

std::vector<MemoryCgroup> memory_cgroups();

}  // namespace accelscope::cli
