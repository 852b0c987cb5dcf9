#pragma once

#include <cstdint>

#include "trace/event.h"

namespace accelscope::python {

/// This thread's processor time, so that a busy machine finds the same holders as an idle one.
std::uint64_t search_clock();

struct SearchOrder {
  trace::SearchReason reason{};
  bool with_survey = false;
  std::uint64_t nanoseconds = 0;  ///< Of `search_clock`.
};

/// Walks the heap, and writes the path to each block that it finds. A search for growth stops once
/// it has found the suspects. Needs the GIL, and must not be inside a hook.
void search_heap(const SearchOrder& order);

}  // namespace accelscope::python
