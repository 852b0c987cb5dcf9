#pragma once

#include "backends/python/paths.h"

namespace accelscope::python {

/// Writes the paths of the `nn.Module`s among `nodes`, and which blocks are their weights, their
/// buffers, and the state of the optimizers there.
void write_survey(const ScratchList<Node>& nodes);

/// Whether a survey has named the module at this address. It needs no GIL.
bool is_module_named(Object module);

}  // namespace accelscope::python
