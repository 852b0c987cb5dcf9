#pragma once

// The linker takes a member from an archive only for its host code, and would leave behind one that
// has just device functions. So each object with relocatable device code has a symbol to ask for.

#include <string>
#include <string_view>

#include "kernel/driver/toolchain.h"

namespace accelscope::kernel {

std::string unit_symbol(std::string_view tag);

/// Asks for all such objects in the archives among the linker's `inputs`, by path or by -L and -l.
Words flags_for_archived_units(const Words& inputs);

}  // namespace accelscope::kernel
