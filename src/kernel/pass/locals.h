#pragma once

#include <llvm/ADT/MapVector.h>

#include "kernel/pass/unit.h"

namespace accelscope::kernel::pass {

/// A function's variables that could not go into registers.
class Locals {
 public:
  /// Before checks add uses of their addresses.
  Locals(Unit& unit, llvm::Function& function);

  [[nodiscard]] std::uint64_t bytes_of(const llvm::AllocaInst& local) const;
  llvm::Constant* row_of(llvm::AllocaInst& local);

  /// Lets the executor find those whose addresses get about, and keep those that outlast a wait.
  void place();

 private:
  struct Local {
    bool is_placed = false;
    std::uint64_t offset = 0;
    llvm::Constant* row = nullptr;
  };

  void place_in_frame();
  void place_on_stack();

  Unit& unit_;
  llvm::Function& function_;
  KernelInfo* kernel_;
  bool has_waits_ = false;
  llvm::MapVector<llvm::AllocaInst*, Local> locals_;
};

}  // namespace accelscope::kernel::pass
