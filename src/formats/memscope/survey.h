#pragma once

#include <unordered_map>

#include "formats/memscope/record_sorter.h"
#include "trace/process.h"

namespace accelscope::formats::memscope {

/// What must be known of a process's later records to replay its earlier ones.
struct Survey {
  /// By the ID of a driver block's row, the caching pool that carved it up.
  std::unordered_map<std::uint64_t, PoolId> segments;
  std::uint64_t last_start = 0;  ///< The ID at which collection last started.
  bool restarted = false;
  bool has_finalized = false;
  bool ends_stopped = false;
  /// This version follows blocks while it is stopped, and closes every block with a free.
  bool has_shadows = false;
  /// Shadow frees after the last start, which only a process that exited writes.
  bool has_closing_frees = false;

  [[nodiscard]] bool hides_frees() const { return restarted && !has_shadows; }
};

Survey survey(RecordSorter::Cursor& records, const trace::ProcessInfo& process);

}  // namespace accelscope::formats::memscope
