#pragma once

// Autograd numbers each node as the forward pass makes it, and tells that number when the node
// runs.

#include <cstdint>

#include "base/ids.h"

namespace accelscope::pytorch {

/// After an outermost operator: gives the nodes that this thread has made since the last call the
/// current stack.
void note_new_nodes();

/// None if it is forgotten, or if two threads have used that number.
StackId stack_of_node(std::uint64_t number);

}  // namespace accelscope::pytorch
