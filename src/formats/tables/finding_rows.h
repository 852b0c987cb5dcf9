#pragma once

#include "base/finding.h"
#include "formats/tables/rows.h"

namespace accelscope::formats::tables {

/// The process that a finding came from, or 0.
struct Finder {
  std::uint64_t process = 0;
  std::uint64_t start_unix_ns = 0;  ///< Of its trace.
};

void write_finding(Rows& rows, std::uint64_t id, const Finding& finding, const Finder& finder);

}  // namespace accelscope::formats::tables
