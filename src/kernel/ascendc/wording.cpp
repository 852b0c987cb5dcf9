#include "kernel/ascendc/wording.h"

#include <fmt/format.h>

#include "kernel/ascendc/vocabulary.h"

namespace accelscope::kernel::ascendc {
namespace {

using check::access::Problem;
using check::access::Violation;

std::string help_for_race(const Violation& race) {
  if (!race.earlier) return {};
  if (race.earlier->block != race.access.block)
    return "give each core its own part, put `SyncAll()` between the two, or use `SetAtomicAdd`";
  const std::string_view first = pipe_names.at(race.earlier->thread);
  const std::string_view second = pipe_names.at(race.access.thread);
  if (first == second) {
    return fmt::format(
        "a pipe starts an instruction before its last has ended: put `PipeBarrier<PIPE_{}>()` "
        "between the two",
        first);
  }
  const bool has_queues = race.earlier->thread != 0 && race.access.thread != 0;
  return fmt::format(
      "pipes run side by side: put `SetFlag<HardEvent::{}_{}>` and its `WaitFlag` between the "
      "two{}",
      first, second, has_queues ? ", or hand the tensor over through a queue" : "");
}

}  // namespace

std::string name_of_party(const Shape& /*shape*/, check::access::BlockId core,
                          check::access::ThreadId pipe) {
  return fmt::format("core {}, pipe {}", core, pipe_names.at(pipe));
}

std::string help_for(const Violation& violation, bool is_on_chip) {
  switch (violation.problem) {
    case Problem::out_of_bounds:
    case Problem::wrapped_offset:
    case Problem::outside_view:
      return is_on_chip ? "`InitBuffer` takes bytes and counts are in elements, while strides and "
                          "`blockLen` are mostly in blocks of 32 bytes"
                        : "is the last tile or the last core's part shorter than the others? "
                          "`DataCopyPad` moves any number of bytes";
    case Problem::wild_pointer:
      return "a kernel can use memory from `aclrtMalloc`; was `SetGlobalBuffer` called?";
    case Problem::use_after_free:
      return "free the memory after the last launch that uses it";
    case Problem::permission:
      return "constants cannot be written";
    case Problem::misaligned:
      return is_on_chip ? "an operand on the chip must start at a multiple of 32 bytes: round the "
                          "offset, or pad each row"
                        : "an address must be a multiple of its element's size";
    case Problem::uninitialized:
      return is_on_chip ? "buffers on the chip start with any contents: is a `DataCopy` or a "
                          "`Duplicate` missing, or its count too small?"
                        : "new memory is not zeroed: use `aclrtMemset`, or copy all that the "
                          "kernel reads";
    case Problem::race:
    case Problem::harmless_race:
      break;
  }
  return help_for_race(violation);
}

}  // namespace accelscope::kernel::ascendc
