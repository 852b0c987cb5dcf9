#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "kernel/abi.h"
#include "kernel/executor/dialect.h"
#include "kernel/executor/memory.h"
#include "kernel/executor/program.h"
#include "kernel/executor/reporter.h"

namespace accelscope::kernel {

/// What the cores that run one launch have in common.
struct Launch {
  const Kernel& kernel;
  const Shape& shape;
  const Dialect& dialect;
  void** arguments;
  Memory& memory;
  Program& program;
  Reporter& reporter;
  check::Launch record;

  bool is_on_one_core = true;
  std::vector<std::array<std::uint32_t, 3>> thread_indices;
  std::atomic<std::uint64_t> next_block{0};
  std::atomic<Outcome> outcome{Outcome::done};

  [[nodiscard]] bool wants(check::Tool tool) const {
    return record.selected && reporter.sink().wants(tool);
  }
};

/// Runs all blocks, and tells the sink what was found.
Outcome run(Launch& launch);

}  // namespace accelscope::kernel
