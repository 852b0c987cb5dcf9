#pragma once

// What the parts of `join_ranks` share.

#include <map>
#include <vector>

#include "report/job.h"

namespace accelscope::report {

struct Member {
  memory::ProcessSummary* process;
  const TraceSummary* trace;
  std::size_t index;  ///< Among the report's processes.
};

/// By rank. A rank's helpers, such as data loaders, share its number; its main process comes first.
using Members = std::map<std::int32_t, std::vector<Member>>;

/// Fills in the job's peaks, and the ranks that differ in them, in their steps or in their ending.
void compare_ranks(const Members& members, Job& job);

/// Keeps one of each finding, and adds a difference where one rank has far more of it.
void merge_findings(const Members& members, Job& job);

}  // namespace accelscope::report
