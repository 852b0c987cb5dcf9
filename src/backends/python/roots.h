#pragma once

// Where a walk starts. Each group is searched to its end before the next is added, so a path from
// the user's own code wins over a shorter one from a library's.

#include "backends/python/heap_walk.h"

namespace accelscope::python {

/// The user's modules and running functions, and the functions that an exception has just left. All
/// other modules are fenced off.
void add_users_roots(HeapWalk& walk);

void add_library_frames(HeapWalk& walk);
void add_library_modules(HeapWalk& walk);

/// Those of `objects`, the collector's list, that have more references than other objects account
/// for.
void add_unnamed_roots(HeapWalk& walk, std::span<const Object> objects);

}  // namespace accelscope::python
