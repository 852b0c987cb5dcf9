#pragma once

#include <vector>

#include "formats/pytorch/snapshot.h"
#include "trace/event.h"

namespace accelscope::formats::pytorch {

/// One device's pool from the start of the history, which may have dropped its oldest entries, to
/// the instant of the snapshot.
struct Retelling {
  std::vector<trace::Event> older_events;  ///< They make the state in which the history begins.
  std::vector<trace::Event> events;
  std::uint64_t older_blocks = 0;
  std::uint64_t older_bytes = 0;
  /// Blocks on which the history and the final state disagree. The state is believed.
  std::uint64_t mismatches = 0;
};

Retelling retell(const Device& device, PoolId pool, std::uint64_t start_unix_ns);

}  // namespace accelscope::formats::pytorch
