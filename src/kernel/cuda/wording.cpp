#include "kernel/cuda/wording.h"

#include <fmt/format.h>

#include "kernel/cuda/context.h"

namespace accelscope::kernel::cuda {
namespace {

using check::access::Problem;
using check::access::Violation;

std::string coordinates(const std::array<std::uint32_t, 3>& sizes, std::uint32_t index) {
  const std::uint32_t x = index % sizes[0];
  const std::uint32_t row = index / sizes[0];
  if (sizes[2] > 1) return fmt::format("({},{},{})", x, row % sizes[1], row / sizes[1]);
  return sizes[1] > 1 ? fmt::format("({},{})", x, row) : fmt::to_string(x);
}

std::string name_of(const Shape& shape, check::access::BlockId block,
                    check::access::ThreadId thread) {
  return fmt::format("block {}, thread {}", coordinates(shape.blocks, block),
                     coordinates(shape.threads, thread));
}

std::string help_for_race(const Violation& race) {
  if (!race.earlier) return {};
  if (race.earlier->block != race.access.block) {
    return "blocks run in any order: use atomics, or a second launch; data that is handed over "
           "through a flag needs `__threadfence()`";
  }
  if (race.earlier->thread / check::access::warp_threads ==
      race.access.thread / check::access::warp_threads) {
    return "the lanes of a warp need not run in step: put `__syncwarp()` or `__syncthreads()` "
           "between the two accesses, or use atomics";
  }
  return "put `__syncthreads()` between the two accesses, or use atomics";
}

std::string help_for(const Violation& violation, bool in_block_memory) {
  switch (violation.problem) {
    case Problem::out_of_bounds:
    case Problem::wrapped_offset:
    case Problem::outside_view:
      return in_block_memory
                 ? "compare the index with the array's size; that of an `extern __shared__` "
                   "array is the launch's third parameter, in bytes"
                 : "is the index checked? A grid is often rounded up to whole blocks, and "
                   "sizes are in bytes";
    case Problem::wild_pointer:
      return "a kernel can use memory from `cudaMalloc`, `cudaMallocManaged` or `cudaMallocHost`, "
             "but not the host's own";
    case Problem::use_after_free:
      return "free the memory after the last launch that uses it";
    case Problem::permission:
      return "only the host can write `__constant__` memory, with `cudaMemcpyToSymbol`";
    case Problem::misaligned:
      return "an address must be a multiple of its type's alignment, which is 16 for a `float4`; "
             "look at the pointer's cast";
    case Problem::uninitialized:
      return in_block_memory
                 ? "shared memory starts with any contents: write it, and call "
                   "`__syncthreads()`, before it is read"
                 : "new memory is not zeroed: use `cudaMemset`, or copy all that the kernel reads";
    case Problem::race:
    case Problem::harmless_race:
      break;
  }
  return help_for_race(violation);
}

}  // namespace

const Dialect& dialect() {
  static constexpr Dialect cuda{.pool = device_pool,
                                .sharers = 2,
                                .name_of = name_of,
                                .help_for = help_for,
                                .begin_block = nullptr};
  return cuda;
}

}  // namespace accelscope::kernel::cuda
