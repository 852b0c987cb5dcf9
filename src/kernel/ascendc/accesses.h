#pragma once

#include "kernel/ascendc/chip_memory.h"
#include "kernel/ascendc/unwritten.h"
#include "kernel/ascendc/values.h"

namespace accelscope::kernel::ascendc {

/// The checked reads and writes of a core's instructions. Bytes that are out of bounds are left
/// out, and read as zero; the rest go ahead.
class Accesses {
 public:
  Accesses(Worker& worker, ChipMemory& memory)
      : worker_(worker), memory_(memory), unwritten_(worker) {}

  Values read(Actor actor, Local place, const Footprint& footprint,
              std::uint32_t alignment = block_bytes);
  void write(Actor actor, Local place, const Footprint& footprint, const Values& values,
             std::uint32_t alignment = block_bytes);

  /// A read of nothing but unwritten bytes is reported at once.
  Values read(Actor actor, Global place, std::uint64_t offset, std::uint64_t bytes,
              std::uint32_t alignment);
  /// Returns the bytes that the caller may change, and how many of the first were left out.
  std::pair<std::span<std::byte>, std::uint64_t> open(Actor actor, Global place,
                                                      std::uint64_t offset, std::uint64_t bytes,
                                                      check::access::Batch batch);

  /// For the scalar pipe, whose own access the executor checks. It is harmless if the place is bad.
  void* element(Site& site, Local place, std::uint32_t bytes, std::uint32_t use);

  Unwritten& unwritten() { return unwritten_; }

 private:
  /// Reports what is wrong with the operand, and calls `visit` for each stretch inside its buffer.
  void for_each_inside(Actor actor, Local place, const Footprint& footprint, bool is_write,
                       std::uint32_t alignment, auto visit);

  Worker& worker_;
  ChipMemory& memory_;
  Unwritten unwritten_;
  Allocation* spare_ = nullptr;
};

}  // namespace accelscope::kernel::ascendc
