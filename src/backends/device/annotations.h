#pragma once

// What MSTX and NVTX have in common. A domain's handle is its interned name, and null is the global
// one.

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace accelscope::device {

using Domain = const char*;

void mark(Domain domain, std::string_view name);

/// A range called "step start", "iteration 7" or the like is also a step.
void begin_range(std::uint64_t range, Domain domain, std::string_view name);

/// The client's function for a module's table, each entry of which is the address of a slot.
using GetTable = int(int module, void**** table, unsigned* size);

/// Stores `functions` in the slots from 1 on, as far as the table goes. Null ones are left alone.
void fill_table(GetTable* get_table, int success, int module,
                std::initializer_list<void*> functions);

template <class Function>
void* slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

/// Notes that the annotations go to another tool, if `variable` names one.
void note_other_tool(const char* api, const char* variable);

}  // namespace accelscope::device
