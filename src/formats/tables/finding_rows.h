#pragma once

#include "base/finding.h"
#include "formats/tables/rows.h"

namespace accelscope::formats::tables {

void write_finding(Rows& rows, std::uint64_t id, const Finding& finding,
                   std::optional<std::uint64_t> process);

}  // namespace accelscope::formats::tables
