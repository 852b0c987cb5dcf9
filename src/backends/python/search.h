#pragma once

#include <cstdint>

#include "trace/event.h"

namespace accelscope::python {

struct SearchOrder {
  trace::SearchReason reason{};
  bool with_survey = false;
  std::uint64_t nanoseconds = 0;
};

/// Walks the heap, and writes the path to each block that it finds. A search for growth stops once
/// it has found the suspects. Needs the GIL, and must not be inside a hook.
void search_heap(const SearchOrder& order);

}  // namespace accelscope::python
