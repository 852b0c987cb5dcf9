// Compare and Select, which have a bit for each element.

#include <algorithm>
#include <cstring>

#include "kernel/ascendc/vector_unit.h"

namespace accelscope::kernel::ascendc {
namespace {

bool holds(Relation relation, double first, double second) {
  switch (relation) {
    case Relation::lt:
      return first < second;
    case Relation::gt:
      return first > second;
    case Relation::eq:
      return first == second;
    case Relation::le:
      return first <= second;
    case Relation::ge:
      return first >= second;
    default:
      return first != second;
  }
}

Values compare(const VectorJob& job) {
  const Instruction& instruction = job.instruction;
  const auto& stretches = job.sweep.stretches;
  Values first = job.read(instruction.first, stretches);
  const Values second = job.read_second(stretches, first.bytes.size());
  const std::vector<double> left = reals_of(instruction.first.type, first.bytes);
  const std::vector<double> right = reals_of(instruction.first.type, second.bytes);
  first.inherit(second, left.size());

  const std::uint32_t width = bytes_in(instruction.first.type);
  Values bits{Bytes(std::uint64_t{job.sweep.repeats} * job.sweep.lanes / 8)};
  std::vector<std::uint8_t> unwritten(bits.bytes.size());
  for_each_lane(stretches, [&](std::uint64_t index, std::uint32_t repeat, std::uint32_t lane) {
    const std::uint64_t bit = (std::uint64_t{repeat} * job.sweep.lanes) + lane;
    if (holds(static_cast<Relation>(instruction.mode), left[index], right[index]))
      bits.bytes[bit / 8] |= std::byte{1} << (bit % 8);
    // Padding must not spoil the elements that share a byte of bits with it.
    const Origin origin = first.origin_in(index * width, width);
    if (origin != Origin::none && ++unwritten[bit / 8] == 8) bits.blame(bit / 8, 1, origin);
  });
  return bits;
}

void select(const VectorJob& job) {
  const Instruction& instruction = job.instruction;
  const auto& stretches = job.sweep.stretches;
  const auto mode = static_cast<Selection>(instruction.mode);
  const bool reuses_bits = mode == Selection::same_bits || mode == Selection::register_bits;
  const auto bit_of = [&](std::uint32_t repeat, std::uint32_t lane) {
    return (reuses_bits ? 0 : std::uint64_t{repeat} * job.sweep.lanes) + lane;
  };
  std::uint64_t bit_count = 0;
  for (const Stretch& each : stretches)
    bit_count = std::max(bit_count, bit_of(each.repeat, each.first + each.count));

  const auto& compared = job.registers.compared;
  const Values bits =
      mode == Selection::register_bits
          ? Values{{compared.begin(), compared.end()}}
          : job.accesses.read(job.actor, instruction.third, {0, (bit_count + 7) / 8});
  const Values first = job.read(instruction.first, stretches);
  Values second = job.read_second(stretches, first.bytes.size());
  if (mode == Selection::register_scalar) {
    std::uint64_t scalar = 0;
    std::memcpy(&scalar, compared.data(), sizeof scalar);
    second.bytes = repeated(scalar, instruction.first.type, first.bytes.size());
  }

  const std::uint32_t width = bytes_in(instruction.first.type);
  Values results;
  for_each_lane(stretches, [&](std::uint64_t index, std::uint32_t repeat, std::uint32_t lane) {
    const std::uint64_t bit = bit_of(repeat, lane);
    const bool is_set = (std::to_integer<unsigned>(bits.bytes[bit / 8] >> (bit % 8)) & 1U) != 0;
    results.append(is_set ? first : second, index * width, width);
    results.blame(index * width, width, bits.origin_in(bit / 8, 1));
  });
  job.write(stretches, results);
}

}  // namespace

void run_selection(const VectorJob& job) {
  const Instruction& instruction = job.instruction;
  auto& compared = job.registers.compared;
  const Footprint whole_register(0, compared.size());
  const auto keep = [&](const Values& bits) {
    compared = {};
    std::copy_n(bits.bytes.begin(), std::min(bits.bytes.size(), compared.size()), compared.begin());
  };
  constexpr std::uint32_t register_alignment = 16;
  switch (instruction.opcode) {
    case Opcode::compare: {
      const Values bits = compare(job);
      return job.accesses.write(job.actor, instruction.result.place, {0, bits.bytes.size()}, bits);
    }
    case Opcode::compare_to_register:
      return keep(compare(job));
    case Opcode::load_register:
      return keep(job.accesses.read(job.actor, instruction.first.place, whole_register,
                                    register_alignment));
    case Opcode::store_register:
      return job.accesses.write(job.actor, instruction.result.place, whole_register,
                                {{compared.begin(), compared.end()}}, register_alignment);
    default:
      return select(job);
  }
}

}  // namespace accelscope::kernel::ascendc
