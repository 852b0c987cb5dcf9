#pragma once

// Autograd numbers each node as the forward pass makes it, and tells that number when the node
// runs.

#include <cstdint>

#include "base/ids.h"
#include "record/call_site.h"

namespace accelscope::pytorch {

/// Gives a new node the current stack.
void note_node(std::uint64_t number, const record::CallSite& site);

/// None if it is forgotten, or if two threads have used that number.
StackId stack_of_node(std::uint64_t number);

}  // namespace accelscope::pytorch
