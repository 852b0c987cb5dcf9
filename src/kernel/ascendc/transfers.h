#pragma once

// What a pipe does with a `DataCopy`, a `DataCopyPad` or a `Fill`.

#include <optional>
#include <string>

#include "kernel/ascendc/accesses.h"

namespace accelscope::kernel::ascendc {

/// The registers that say how data is moved.
struct TransferModes {
  Atomic atomic = Atomic::none;
  Type atomic_type = Type::f32;
  std::optional<std::uint64_t> padding;
};

/// Why the chip has no such instruction. Empty if it has.
std::string objection_to(const Transfer& transfer);

void run_transfer(Actor actor, const Transfer& transfer, const TransferModes& modes,
                  Accesses& accesses);

}  // namespace accelscope::kernel::ascendc
