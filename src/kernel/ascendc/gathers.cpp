// Vector instructions that move elements about.

#include "kernel/ascendc/vector_unit.h"

namespace accelscope::kernel::ascendc {
namespace {

constexpr std::uint32_t repeat_blocks = repeat_bytes / block_bytes;

/// Reads `width` bytes at each of the `offsets`.
void gather(const VectorJob& job, const Values& offsets, std::uint32_t width) {
  job.accesses.unwritten().report_use(job.actor.site, "used as an offset",
                                      offsets.origin_in(0, offsets.bytes.size()));
  Footprint footprint;
  for (const std::int64_t offset : integers_of(Type::u32, offsets.bytes))
    footprint.add(static_cast<std::uint32_t>(job.instruction.scalar + offset), width);
  job.write(job.sweep.stretches,
            job.accesses.read(job.actor, job.instruction.first.place, footprint));
}

bool is_in_pattern(std::uint32_t pattern, std::uint32_t lane) {
  if (pattern <= 2) return lane % 2 == pattern - 1;
  return pattern == 7 || lane % 4 == pattern - 3;
}

void gather_mask(const VectorJob& job) {
  const Instruction& instruction = job.instruction;
  const std::uint32_t width = bytes_in(instruction.first.type);
  Values kept;
  for_each_repeat(job.sweep.stretches, [&](std::span<const Stretch> stretches) {
    const auto [repeat, first, count] = stretches.front();
    const Values values = job.read(instruction.first, stretches);
    Values bits;
    if (instruction.mode == 0) {
      const std::uint64_t start =
          std::uint64_t{repeat} * instruction.second.repeat_stride * block_bytes;
      bits = job.accesses.read(job.actor, instruction.second.place, {start, (count + 7) / 8});
      job.accesses.unwritten().report_use(job.actor.site, "used as a pattern",
                                          bits.origin_in(0, bits.bytes.size()));
    }
    for (std::uint32_t lane = 0; lane < count; ++lane) {
      if (instruction.mode != 0
              ? is_in_pattern(instruction.mode, lane)
              : (std::to_integer<unsigned>(bits.bytes[lane / 8] >> (lane % 8)) & 1U) != 0) {
        kept.append(values, std::uint64_t{lane} * width, width);
      }
    }
  });
  job.accesses.write(job.actor, instruction.result.place, {0, kept.bytes.size()}, kept);
  job.registers.gathered = kept.bytes.size() / width;
}

void broadcast_blocks(const VectorJob& job) {
  const std::uint64_t width = bytes_in(job.instruction.first.type);
  const std::uint64_t bytes = width * job.sweep.repeats * repeat_blocks;
  const Values values = job.accesses.read(job.actor, job.instruction.first.place, {0, bytes});
  Values blocks;
  for (std::uint64_t at = 0; at < bytes; at += width) {
    for (std::uint64_t filled = 0; filled < block_bytes; filled += width)
      blocks.append(values, at, width);
  }
  job.write(job.sweep.stretches, blocks);
}

void transpose(const VectorJob& job) {
  constexpr std::uint64_t side = 16;
  constexpr std::uint64_t width = 2;
  const Footprint square(0, side * side * width);
  const Values rows = job.accesses.read(job.actor, job.instruction.first.place, square);
  Values columns;
  for (std::uint64_t at = 0; at < side * side; ++at)
    columns.append(rows, ((at % side * side) + (at / side)) * width, width);
  job.accesses.write(job.actor, job.instruction.result.place, square, columns);
}

}  // namespace

void run_gather(const VectorJob& job) {
  const Instruction& instruction = job.instruction;
  switch (instruction.opcode) {
    case Opcode::gather:
      return gather(job, job.read(instruction.second, job.sweep.stretches),
                    bytes_in(instruction.first.type));
    case Opcode::gather_blocks: {
      const Footprint offsets(0, sizeof(std::uint32_t) * job.sweep.repeats * repeat_blocks);
      return gather(job, job.accesses.read(job.actor, instruction.second.place, offsets),
                    block_bytes);
    }
    case Opcode::gather_mask:
      return gather_mask(job);
    case Opcode::broadcast_blocks:
      return broadcast_blocks(job);
    default:
      return transpose(job);
  }
}

}  // namespace accelscope::kernel::ascendc
