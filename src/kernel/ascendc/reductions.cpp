// Sums, maxima and minima. Sums go in the documented order, and round at each step as the chip
// does.

#include <cmath>
#include <cstring>
#include <optional>

#include "kernel/ascendc/vector_unit.h"

namespace accelscope::kernel::ascendc {
namespace {

struct Partial {
  double value = 0;
  std::uint64_t index = 0;
  Origin origin = Origin::none;
};

/// Empty where the mask leaves all of it out.
using Term = std::optional<Partial>;

class Reducer {
 public:
  explicit Reducer(const VectorJob& job)
      : job_(job),
        type_(job.instruction.first.type),
        reduction_(static_cast<Reduction>(job.instruction.mode)),
        outputs_(reduction_ == Reduction::sum ? Outputs::value
                                              : static_cast<Outputs>(job.instruction.scalar)) {}

  /// One result for each `group` of lanes of each repeat.
  void reduce_groups(std::uint32_t group) {
    const std::uint32_t groups = job_.sweep.lanes / group;
    const std::uint64_t width = result_bytes();
    const std::uint64_t stride = width * groups * job_.instruction.result.repeat_stride;
    std::vector<Term> terms = read_terms();
    Footprint footprint;
    Values results;
    Term overall;
    for (std::uint64_t at = 0; at < terms.size() / group; ++at) {
      Term term = tree(std::span(terms).subspan(at * group, group));
      if (!term) continue;
      overall = combine(overall, term);
      term->index %= job_.sweep.lanes;
      footprint.add((at / groups * stride) + (at % groups * width), width);
      append(results, *term);
    }
    write(footprint, results, std::min<std::uint64_t>(groups * width, block_bytes));
    if (overall) keep(*overall);
  }

  void reduce_all() {
    const Instruction& instruction = job_.instruction;
    const std::uint32_t lanes = job_.sweep.lanes;
    std::vector<Term> terms = read_terms();
    std::vector<Term> repeats;
    for (std::uint64_t at = 0; at < terms.size(); at += lanes)
      repeats.push_back(tree(std::span(terms).subspan(at, lanes)));
    const bool is_running_sum = reduction_ == Reduction::sum && instruction.lanes.is_dense;
    Term overall;
    if (is_running_sum) {
      for (const Term& term : repeats) overall = combine(overall, term);
    } else {
      overall = tree(repeats);
      // Each repeat leaves its sum in the work space, or its extreme and an index.
      const std::uint64_t bytes =
          repeats.size() * bytes_in(type_) * (reduction_ == Reduction::sum ? 1 : 2);
      job_.accesses.write(job_.actor, instruction.second.place, {0, bytes}, {Bytes(bytes)});
    }
    if (!overall) return;
    const std::uint64_t stride = instruction.first.repeat_stride * block_bytes / bytes_in(type_);
    overall->index = (overall->index / lanes * stride) + (overall->index % lanes);
    Values result;
    append(result, *overall);
    write({0, result.bytes.size()}, result, result.bytes.size());
    keep(*overall);
  }

 private:
  /// All lanes of all repeats.
  [[nodiscard]] std::vector<Term> read_terms() const {
    const Values values = job_.read(job_.instruction.first, job_.sweep.stretches);
    const std::vector<double> reals = reals_of(type_, values.bytes);
    const std::uint32_t width = bytes_in(type_);
    std::vector<Term> terms(std::uint64_t{job_.sweep.repeats} * job_.sweep.lanes);
    for_each_lane(job_.sweep.stretches,
                  [&](std::uint64_t index, std::uint32_t repeat, std::uint32_t lane) {
                    const std::uint64_t at = (std::uint64_t{repeat} * job_.sweep.lanes) + lane;
                    terms[at] = {reals[index], at, values.origin_in(index * width, width)};
                  });
    return terms;
  }

  /// Of equal extremes, the first wins.
  [[nodiscard]] Term combine(const Term& first, const Term& second) const {
    if (!first || !second) return first ? first : second;
    Partial result = *first;
    if (reduction_ == Reduction::sum) {
      result.value = nearest(type_, first->value + second->value);
    } else if (!std::isnan(first->value) &&
               !(reduction_ == Reduction::max ? first->value >= second->value
                                              : first->value <= second->value)) {
      result = *second;
    }
    result.origin = first->origin != Origin::none ? first->origin : second->origin;
    return result;
  }

  [[nodiscard]] Term tree(std::span<Term> terms) const {
    for (std::size_t step = 1; step < terms.size(); step *= 2) {
      for (std::size_t at = 0; at + step < terms.size(); at += 2 * step)
        terms[at] = combine(terms[at], terms[at + step]);
    }
    return terms.empty() ? Term() : terms.front();
  }

  [[nodiscard]] std::uint64_t result_bytes() const {
    if (outputs_ == Outputs::index) return sizeof(std::uint32_t);
    return std::uint64_t{bytes_in(type_)} * (outputs_ == Outputs::value ? 1 : 2);
  }

  void append(Values& results, const Partial& partial) const {
    const std::uint32_t width = bytes_in(type_);
    const Values value{convert(std::span(&partial.value, 1), type_)};
    const Values index{repeated(partial.index, Type::u64, sizeof partial.index)};
    if (outputs_ == Outputs::index) results.append(index, 0, result_bytes());
    if (outputs_ == Outputs::index_value) results.append(index, 0, width);
    if (outputs_ != Outputs::index) results.append(value, 0, width);
    if (outputs_ == Outputs::value_index) results.append(index, 0, width);
    results.blame(results.bytes.size() - result_bytes(), result_bytes(), partial.origin);
  }

  void write(const Footprint& footprint, const Values& results, std::uint64_t alignment) const {
    job_.accesses.write(job_.actor, job_.instruction.result.place, footprint, results,
                        static_cast<std::uint32_t>(alignment));
  }

  void keep(const Partial& overall) const {
    const Bytes bits = convert(std::span(&overall.value, 1), type_);
    std::memcpy(&job_.registers.reduced, bits.data(), bits.size());
    job_.registers.reduced_index = overall.index;
  }

  const VectorJob& job_;
  Type type_;
  Reduction reduction_;
  Outputs outputs_;
};

}  // namespace

void run_reduction(const VectorJob& job) {
  Reducer reducer(job);
  switch (job.instruction.opcode) {
    case Opcode::reduce_pairs:
      return reducer.reduce_groups(2);
    case Opcode::reduce_blocks:
      return reducer.reduce_groups(block_bytes / bytes_in(job.instruction.first.type));
    case Opcode::reduce_repeats:
      return reducer.reduce_groups(job.sweep.lanes);
    default:
      return reducer.reduce_all();
  }
}

}  // namespace accelscope::kernel::ascendc
