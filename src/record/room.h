#pragma once

// Whether the trace may grow: the disk is the program's too, and there may be a bound.

#include <cstddef>

#include "trace/raw_format.h"

namespace accelscope::record {

inline bool is_bounded(trace::ControlBlock& control) {
  return trace::shared(control.piece_bytes).load() != 0;
}

/// Whether the disk would still have what is spared for the program.
bool fits_disk(trace::ControlBlock& control, const char* directory, std::size_t bytes);

/// 0, or why recording must stop. At the bound it waits for `run`, since an event that is left out
/// would spoil the ledger for good.
int take_room(trace::ControlBlock& control, const char* directory, std::size_t bytes);

}  // namespace accelscope::record
