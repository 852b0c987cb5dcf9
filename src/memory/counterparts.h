#pragma once

// Which process, pool or site of one trace is which of another.

#include <optional>
#include <span>
#include <vector>

#include "memory/profile.h"
#include "memory/summary.h"

namespace accelscope::memory {

/// Rows of the two lists. Each row is in exactly one of these, and at least one side is set.
struct Counterparts {
  std::optional<std::size_t> before;
  std::optional<std::size_t> after;
};

struct ProfiledProcess {
  std::size_t index = 0;  ///< Among the processes of the report.
  const ProcessSummary* summary = nullptr;
  const Profile* profile = nullptr;
};

std::vector<Counterparts> pair_processes(std::span<const ProfiledProcess> before,
                                         std::span<const ProfiledProcess> after);
std::vector<Counterparts> pair_pools(std::span<const PoolProfile> before,
                                     std::span<const PoolProfile> after);
std::vector<Counterparts> pair_sites(std::span<const Site> before, std::span<const Site> after);

}  // namespace accelscope::memory
