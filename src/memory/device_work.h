#pragma once

#include <cstdint>
#include <map>

#include "trace/event.h"

namespace accelscope::memory {

struct Traffic {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
};

struct WorkTotals {
  std::uint64_t launches = 0;
  Traffic copies;  ///< In any direction.
  Traffic copies_in;
  Traffic copies_out;
  Traffic fills;
  Traffic host_maps;
  std::uint64_t synchronizations = 0;
  std::uint64_t streams_created = 0;
  std::uint64_t streams_destroyed = 0;
};

/// What one process asked one device to do.
struct DeviceWork {
  bool any = false;
  WorkTotals totals;
  std::map<StringId, std::uint64_t> launches_by_kernel;

  void add(const trace::Event& event);
};

}  // namespace accelscope::memory
