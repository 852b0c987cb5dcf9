#include "kernel/ascendc/lanes.h"

#include <fmt/format.h>

#include <algorithm>

namespace accelscope::kernel::ascendc {
namespace {

using Form = Lanes::Form;

constexpr std::uint32_t mask_bits = 128;
constexpr std::uint32_t block_bits = block_bytes * 8;
/// More than fit into UB even at 4 bits each. It keeps a wild count from using up the host.
constexpr std::uint64_t most_elements = std::uint64_t{1} << 20U;

std::uint64_t ones(std::uint64_t count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

std::int64_t most_repeats(Opcode opcode) {
  return opcode == Opcode::reduce_all || opcode == Opcode::gather_mask ? UINT16_MAX : UINT8_MAX;
}

bool ignores_mask(Opcode opcode) {
  return opcode == Opcode::compare || opcode == Opcode::gather_blocks ||
         opcode == Opcode::broadcast_blocks || opcode == Opcode::transpose ||
         opcode == Opcode::load_register || opcode == Opcode::store_register;
}

void add_in_all(Sweep& sweep, std::uint64_t count) {
  sweep.repeats = static_cast<std::uint32_t>((count + sweep.lanes - 1) / sweep.lanes);
  for (std::uint32_t repeat = 0; repeat < sweep.repeats; ++repeat, count -= sweep.lanes)
    sweep.stretches.push_back(
        {repeat, 0, static_cast<std::uint32_t>(std::min<std::uint64_t>(count, sweep.lanes))});
}

void add_in_each(Sweep& sweep, std::uint64_t count) {
  for (std::uint32_t repeat = 0; repeat < sweep.repeats && count != 0; ++repeat)
    sweep.stretches.push_back({repeat, 0, static_cast<std::uint32_t>(count)});
}

void add_masked(Sweep& sweep, const MaskRegister& mask) {
  std::vector<Stretch> pattern;
  for (std::uint32_t lane = 0; lane < sweep.lanes; ++lane) {
    if (((lane < 64 ? mask.low >> lane : mask.high >> (lane - 64)) & 1U) == 0) continue;
    if (pattern.empty() || pattern.back().first + pattern.back().count != lane)
      pattern.push_back({0, lane, 0});
    ++pattern.back().count;
  }
  for (std::uint32_t repeat = 0; repeat < sweep.repeats; ++repeat) {
    for (const Stretch& each : pattern) sweep.stretches.push_back({repeat, each.first, each.count});
  }
}

/// The mask that the instruction runs under.
MaskRegister apply(const Lanes& lanes, MaskRegister& mask) {
  if (lanes.form == Form::count) {
    mask = {};
    return {lanes.low, 0, true};
  }
  if (lanes.form == Form::length && !mask.counts) {
    mask.low = ones(lanes.low);
    mask.high = lanes.low > 64 ? ones(lanes.low - 64) : 0;
  } else if (lanes.form != Form::preset) {
    mask.low = lanes.low;
    mask.high = lanes.high;
  }
  return mask;
}

bool misuses_nibbles(const Instruction& instruction) {
  return instruction.opcode >= Opcode::compare &&
         (instruction.first.type == Type::i4 || instruction.result.type == Type::i4);
}

}  // namespace

Sweep sweep_of(Instruction& instruction, MaskRegister& mask) {
  const Lanes& lanes = instruction.lanes;
  const Opcode opcode = instruction.opcode;
  const std::uint32_t widest =
      std::max(bits_in(instruction.result.type), bits_in(instruction.first.type));
  Sweep sweep{.lanes = std::min(mask_bits, repeat_bytes * 8 / widest)};
  for (Operand* operand : {&instruction.result, &instruction.first, &instruction.second}) {
    if (lanes.is_dense || (opcode == Opcode::gather && operand == &instruction.second))
      operand->repeat_stride = sweep.lanes * bits_in(operand->type) / block_bits;
  }

  const MaskRegister used = apply(lanes, mask);
  const bool is_masked = !ignores_mask(opcode) || lanes.form == Form::count;
  // These two keep their repeats, and count the elements of each.
  const bool counts_each =
      !lanes.is_dense && (opcode == Opcode::copy || opcode == Opcode::gather_mask);
  const bool counts_all = is_masked && used.counts && !counts_each;
  if (misuses_nibbles(instruction)) {
    sweep.objection = "elements of 4 bits, which this instruction does not take";
  } else if (!counts_all && (lanes.repeats < 0 || lanes.repeats > most_repeats(opcode))) {
    sweep.objection = fmt::format("{} repeats, where an instruction can have {}", lanes.repeats,
                                  most_repeats(opcode));
  } else if (is_masked && used.counts &&
             used.low >
                 most_elements / (counts_each ? std::max<std::int64_t>(lanes.repeats, 1) : 1)) {
    sweep.objection =
        fmt::format("a count of {}, which UB cannot hold", static_cast<std::int64_t>(used.low));
  } else if (is_masked && !used.counts && lanes.form == Form::length && lanes.low > sweep.lanes) {
    sweep.objection = fmt::format("a mask of {}, where a repeat has {} elements of this type",
                                  static_cast<std::int64_t>(lanes.low), sweep.lanes);
  }
  if (!sweep.objection.empty()) return sweep;

  sweep.repeats = static_cast<std::uint32_t>(lanes.repeats);
  if (!is_masked) {
    add_in_each(sweep, sweep.lanes);
  } else if (counts_all) {
    add_in_all(sweep, opcode == Opcode::compare ? used.low / sweep.lanes * sweep.lanes : used.low);
  } else if (used.counts) {
    add_in_each(sweep, used.low);
  } else {
    add_masked(sweep, used);
  }
  const auto splits_byte = [](Stretch each) { return ((each.first | each.count) & 1U) != 0; };
  if ((instruction.result.type == Type::i4 || instruction.first.type == Type::i4) &&
      std::ranges::any_of(sweep.stretches, splits_byte)) {
    sweep.objection = "half of a byte of int4b_t";
  }
  return sweep;
}

Footprint footprint_of(const Operand& operand, std::span<const Stretch> stretches) {
  const std::uint64_t bits = bits_in(operand.type);
  Footprint footprint;
  for (const Stretch& stretch : stretches) {
    const std::uint64_t start = std::uint64_t{stretch.repeat} * operand.repeat_stride * block_bytes;
    const std::uint64_t end = (stretch.first + stretch.count) * bits / 8;
    for (std::uint64_t at = stretch.first * bits / 8; at < end;) {
      const std::uint64_t block = at / block_bytes;
      const std::uint64_t stop =
          operand.block_stride == 1 ? end : std::min(end, (block + 1) * block_bytes);
      footprint.add(start + (block * operand.block_stride * block_bytes) + (at % block_bytes),
                    stop - at);
      at = stop;
    }
  }
  return footprint;
}

}  // namespace accelscope::kernel::ascendc
