#pragma once

// The steps from a GPU's code to the executor's, in the order in which they run. Checks are added
// before anything is optimised, since an optimiser deletes the very accesses that are wrong.

#include "kernel/pass/unit.h"

namespace accelscope::kernel::pass {

/// Links the device code in a file into the unit, and gives each kernel a thread function.
void load(Unit& unit, llvm::StringRef path, bool is_relocatable);

/// Gives results, as a GPU does, where the CPU would trap or LLVM would assume anything.
void define_arithmetic(llvm::Function& function);

/// Clang keeps `float* both[] = {first, second}` in a constant, but each block has its own shared
/// arrays.
void expand_shared_initialisers(Unit& unit);

/// Leaves no indirect calls, every wait in a thread function, and locals in registers where they
/// can be.
void flatten(Unit& unit);

/// Replaces what only a GPU has, and reports what cannot be replaced.
void replace_intrinsics(Unit& unit, llvm::Function& function);

/// Moves shared variables into the block's memory, and lists the others.
void place_globals(Unit& unit);

/// Lets other threads run wherever this one might be waiting for them.
void add_turns(Unit& unit, llvm::Function& thread);

/// Checks each access, and gives locals a place where the executor can find them.
void check_accesses(Unit& unit, llvm::Function& function);

/// Has long loops look at the clock, and recursion at the stack.
void add_limits(Unit& unit, llvm::Function& function);

/// Cuts a thread function at its waits, and makes a loop over threads of each piece.
void make_regions(Unit& unit, KernelInfo& kernel);

/// Runs once the optimiser has tidied the regions. Gives each innermost loop a copy without the
/// checks that its first and last iteration settle. Returns whether it made any.
bool hoist_checks(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

}  // namespace accelscope::kernel::pass
