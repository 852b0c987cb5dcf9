#pragma once

// What the vector pipe does with an instruction.

#include <array>

#include "kernel/ascendc/accesses.h"
#include "kernel/ascendc/lanes.h"

namespace accelscope::kernel::ascendc {

/// The registers that vector instructions write.
struct VectorRegisters {
  std::array<std::byte, 16> compared{};
  std::uint64_t gathered = 0;
  std::uint64_t reduced = 0;
  std::uint64_t reduced_index = 0;
};

struct VectorJob {
  Actor actor;
  Instruction instruction;
  Sweep sweep;
  double scale;  ///< From `SetDeqScale`.
  Accesses& accesses;
  VectorRegisters& registers;

  [[nodiscard]] Values read(const Operand& operand, std::span<const Stretch> stretches) const {
    return accesses.read(actor, operand.place, footprint_of(operand, stretches));
  }
  /// The second tensor, or as many `bytes` of the scalar.
  [[nodiscard]] Values read_second(std::span<const Stretch> stretches, std::uint64_t bytes) const {
    if (instruction.has_second) return read(instruction.second, stretches);
    return {repeated(instruction.scalar, instruction.first.type, bytes)};
  }
  void write(std::span<const Stretch> stretches, const Values& values) const {
    accesses.write(actor, instruction.result.place, footprint_of(instruction.result, stretches),
                   values);
  }
};

void run_elementwise(const VectorJob& job);
void run_selection(const VectorJob& job);
void run_reduction(const VectorJob& job);
void run_gather(const VectorJob& job);

}  // namespace accelscope::kernel::ascendc
