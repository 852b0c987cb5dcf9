// Vector instructions whose every result comes from the elements at the same place.

#include <algorithm>
#include <cmath>

#include "kernel/ascendc/vector_unit.h"

namespace accelscope::kernel::ascendc {
namespace {

bool reads_result(Opcode opcode) {
  return opcode >= Opcode::mul_add_result && opcode <= Opcode::scale_result_add_relu;
}

double real_result(Opcode opcode, double first, double second, double old) {
  switch (opcode) {
    case Opcode::add:
      return first + second;
    case Opcode::sub:
      return first - second;
    case Opcode::mul:
      return first * second;
    case Opcode::div:
      return first / second;
    case Opcode::max:
      return larger(first, second);
    case Opcode::min:
      return smaller(first, second);
    case Opcode::add_relu:
      return larger(first + second, 0);
    case Opcode::sub_relu:
      return larger(first - second, 0);
    case Opcode::leaky_relu:
      return first < 0 ? first * second : first;
    case Opcode::relu:
      return larger(first, 0);
    case Opcode::abs:
      return std::abs(first);
    case Opcode::exp:
      return std::exp(first);
    case Opcode::ln:
      return std::log(first);
    case Opcode::reciprocal:
      return 1 / first;
    case Opcode::sqrt:
      return std::sqrt(first);
    case Opcode::rsqrt:
      return 1 / std::sqrt(first);
    case Opcode::mul_add_result:
      return (first * second) + old;
    case Opcode::scale_result_add:
      return (first * old) + second;
    default:
      return larger((first * old) + second, 0);
  }
}

std::int64_t shift(const Instruction& instruction, std::int64_t value, std::uint64_t distance) {
  distance = std::min<std::uint64_t>(distance, 63);
  if (instruction.opcode == Opcode::shift_right) {
    const bool rounds = instruction.mode != 0 && distance != 0;
    return (value >> distance) + (rounds ? (value >> (distance - 1)) & 1 : 0);
  }
  const auto shifted = static_cast<std::int64_t>(static_cast<std::uint64_t>(value) << distance);
  const Type type = instruction.first.type;
  if (type != Type::i16 && type != Type::i32) return shifted;
  // The sign stays where it is.
  const std::int64_t sign = std::int64_t{1} << (bits_in(type) - 1);
  return (shifted & (sign - 1)) | (value & sign);
}

std::int64_t integer_result(const Instruction& instruction, std::int64_t first,
                            std::int64_t second) {
  const auto left = static_cast<std::uint64_t>(first);
  const auto right = static_cast<std::uint64_t>(second);
  const auto sum = static_cast<std::int64_t>(left + right);
  const auto difference = static_cast<std::int64_t>(left - right);
  switch (instruction.opcode) {
    case Opcode::add:
      return sum;
    case Opcode::sub:
      return difference;
    case Opcode::mul:
      return static_cast<std::int64_t>(left * right);
    case Opcode::max:
      return std::max(first, second);
    case Opcode::min:
      return std::min(first, second);
    case Opcode::bit_and:
      return first & second;
    case Opcode::bit_or:
      return first | second;
    case Opcode::bit_not:
      return ~first;
    case Opcode::add_relu:
      return std::max<std::int64_t>(sum, 0);
    case Opcode::sub_relu:
      return std::max<std::int64_t>(difference, 0);
    case Opcode::relu:
      return std::max<std::int64_t>(first, 0);
    case Opcode::abs:
      return static_cast<std::int64_t>(first < 0 ? -left : left);
    default:
      return shift(instruction, first, right);
  }
}

Bytes cast(const VectorJob& job, const Bytes& bytes) {
  const Type from = job.instruction.first.type;
  const Type to = job.instruction.result.type;
  const auto rounding = static_cast<Rounding>(job.instruction.mode);
  const bool dequantises = from == Type::i32 && to == Type::f16;
  if (!is_real(from) && !dequantises) return convert(integers_of(from, bytes), to, rounding);
  std::vector<double> values = reals_of(from, bytes);
  if (dequantises) {
    for (double& value : values) value *= job.scale;
    return convert(values, to);
  }
  if (from == to && rounding != Rounding::none) {
    for (double& value : values) value = to_integral(value, rounding);
  }
  return convert(values, to, rounding);
}

Bytes compute(const Instruction& instruction, const Bytes& first, const Bytes& second,
              const Bytes& old) {
  const Opcode opcode = instruction.opcode;
  const Type from = instruction.first.type;
  const Type to = instruction.result.type;
  if (!is_real(from) || (opcode >= Opcode::bit_and && opcode <= Opcode::bit_not)) {
    std::vector<std::int64_t> values = integers_of(from, first);
    const std::vector<std::int64_t> others = integers_of(from, second);
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] = integer_result(instruction, values[at], others[at]);
    return from == to ? wrap(values, to) : convert(values, to);
  }
  std::vector<double> values = reals_of(from, first);
  const std::vector<double> others = reals_of(from, second);
  const std::vector<double> olds = reals_of(to, old);
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = real_result(opcode, values[at], others[at], olds.empty() ? 0 : olds[at]);
  if (from != to && !reads_result(opcode)) values = reals_of(from, convert(values, from));
  return convert(values, to);
}

Bytes count_up(const VectorJob& job, std::span<const Stretch> stretches) {
  const Type type = job.instruction.result.type;
  const double first = reals_of(type, repeated(job.instruction.scalar, type, bytes_in(type)))[0];
  std::vector<double> values;
  for_each_lane(stretches, [&](std::uint64_t, std::uint32_t repeat, std::uint32_t lane) {
    values.push_back(first + (repeat * job.sweep.lanes) + lane);
  });
  return convert(values, type);
}

Values results_of(const VectorJob& job, std::span<const Stretch> stretches) {
  const Instruction& instruction = job.instruction;
  std::uint64_t elements = 0;
  for (const Stretch& stretch : stretches) elements += stretch.count;
  const Type type = instruction.result.type;
  if (instruction.opcode == Opcode::count_up) return {count_up(job, stretches)};
  if (instruction.opcode == Opcode::duplicate)
    return {repeated(instruction.scalar, type, elements * bits_in(type) / 8)};

  Values first = job.read(instruction.first, stretches);
  if (instruction.opcode == Opcode::copy) return first;
  Values results;
  if (instruction.opcode == Opcode::cast) {
    results.bytes = cast(job, first.bytes);
  } else {
    const Values second = job.read_second(stretches, first.bytes.size());
    const Values old =
        reads_result(instruction.opcode) ? job.read(instruction.result, stretches) : Values();
    results.bytes = compute(instruction, first.bytes, second.bytes, old.bytes);
    results.inherit(old, elements);
    results.inherit(second, elements);
  }
  results.inherit(first, elements);
  return results;
}

}  // namespace

void run_elementwise(const VectorJob& job) {
  const auto run = [&](std::span<const Stretch> stretches) {
    job.write(stretches, results_of(job, stretches));
  };
  const Instruction& instruction = job.instruction;
  const std::uint32_t written = instruction.result.place.buffer;
  const bool reads_what_it_writes = reads_result(instruction.opcode) ||
                                    written == instruction.first.place.buffer ||
                                    written == instruction.second.place.buffer;
  // With a stride of 0, programs have each repeat add to the result of the one before.
  if (reads_what_it_writes && !instruction.lanes.is_dense)
    return for_each_repeat(job.sweep.stretches, run);
  run(job.sweep.stretches);
}

}  // namespace accelscope::kernel::ascendc
