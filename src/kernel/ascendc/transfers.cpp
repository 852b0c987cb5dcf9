#include "kernel/ascendc/transfers.h"

#include <fmt/format.h>

#include <algorithm>

namespace accelscope::kernel::ascendc {
namespace {

using check::access::Operation;
using Form = Transfer::Form;

constexpr std::uint64_t most_bursts = 4095;
constexpr std::uint64_t most_burst_bytes = (std::uint64_t{1} << 21U) - 1;

Values padding_of(const Transfer& transfer, const TransferModes& modes, const Values& data) {
  const bool has_sides = transfer.left_padding != 0 || transfer.right_padding != 0;
  const std::uint32_t width = bytes_in(transfer.type);
  // The right side and what fills up the block may take a block each.
  constexpr std::uint64_t bytes = std::uint64_t{2} * block_bytes;
  if (transfer.has_padding_value && has_sides)
    return {repeated(transfer.value, transfer.type, bytes)};
  if (!transfer.has_padding_value && modes.padding)
    return {repeated(*modes.padding, transfer.type, bytes)};
  Values first;
  while (first.bytes.size() < bytes) first.append(data, 0, width);
  return first;
}

Values padded(const Transfer& transfer, const TransferModes& modes, const Values& data) {
  const Values padding = padding_of(transfer, modes, data);
  Values row;
  row.append(padding, 0, transfer.left_padding);
  row.append(data, 0, data.bytes.size());
  const std::uint64_t end = row.bytes.size();
  row.append(padding, 0, round_up(end + transfer.right_padding, block_bytes) - end);
  return row;
}

void combine(std::span<std::byte> target, std::span<const std::byte> source,
             const TransferModes& modes) {
  const Type type = modes.atomic_type;
  Bytes bytes;
  if (modes.atomic == Atomic::add && !is_real(type)) {
    std::vector<std::int64_t> sums = integers_of(type, target);
    std::ranges::transform(sums, integers_of(type, source), sums.begin(),
                           std::plus<std::uint64_t>());
    bytes = wrap(sums, type);
  } else {
    std::vector<double> results = reals_of(type, target);
    std::ranges::transform(
        results, reals_of(type, source), results.begin(), [&](double old, double value) {
          if (modes.atomic == Atomic::add) return old + value;
          return modes.atomic == Atomic::max ? larger(old, value) : smaller(old, value);
        });
    bytes = convert(results, type);
  }
  std::ranges::copy(bytes, target.begin());
}

/// `DataCopy` cannot leave out the end of a block, so only a block with nothing written counts.
Origin origin_that_matters(const Values& values, Form form) {
  if (form == Form::padded) return values.origin_in(0, values.bytes.size());
  for (std::uint64_t at = 0; at < values.origins.size(); at += block_bytes) {
    const auto block = std::span(values.origins).subspan(at, block_bytes);
    if (std::ranges::find(block, Origin::none) == block.end()) return block.front();
  }
  return Origin::none;
}

class Mover {
 public:
  Mover(Actor actor, const Transfer& transfer, const TransferModes& modes, Accesses& accesses)
      : actor_(actor),
        transfer_(transfer),
        modes_(modes),
        accesses_(accesses),
        bytes_(transfer.burst_bytes),
        alignment_(transfer.form == Form::padded ? 1 : bytes_in(transfer.type)) {}

  void move_in(std::uint64_t burst) const {
    Values values = accesses_.read(actor_, transfer_.global, burst * (bytes_ + transfer_.from_gap),
                                   bytes_, alignment_);
    if (transfer_.form == Form::padded) values = padded(transfer_, modes_, values);
    write(burst, values);
  }

  void move_out(std::uint64_t burst) const {
    const Values values = read(burst);
    accesses_.unwritten().report_use(actor_.site, "copied out",
                                     origin_that_matters(values, transfer_.form));
    store(burst * (bytes_ + transfer_.to_gap), values.bytes, modes_.atomic != Atomic::none);
  }

  void move_on_chip(std::uint64_t burst) const { write(burst, read(burst)); }

  void fill() const {
    constexpr std::uint64_t tile_bytes = std::uint64_t{1} << 20U;
    const Bytes tile = repeated(transfer_.value, transfer_.type, std::min(bytes_, tile_bytes));
    for (std::uint64_t at = 0; at < bytes_; at += tile_bytes) {
      if (!store(at, std::span(tile).first(std::min(tile_bytes, bytes_ - at)), false)) return;
    }
  }

 private:
  [[nodiscard]] Values read(std::uint64_t burst) const {
    const std::uint64_t pitch = round_up(bytes_, block_bytes) + transfer_.from_gap;
    return accesses_.read(actor_, transfer_.from, {burst * pitch, bytes_});
  }

  void write(std::uint64_t burst, const Values& values) const {
    const std::uint64_t bytes = values.bytes.size();
    accesses_.write(actor_, transfer_.to, {burst * (bytes + transfer_.to_gap), bytes}, values);
  }

  /// False if none of it was allowed.
  bool store(std::uint64_t offset, std::span<const std::byte> bytes, bool is_atomic) const {
    const auto [target, skipped] =
        accesses_.open(actor_, transfer_.global, offset, bytes.size(),
                       {.operation = is_atomic ? Operation::atomic_update : Operation::write,
                        .alignment = alignment_,
                        .values = bytes.data()});
    bytes = bytes.subspan(skipped, target.size());
    if (is_atomic) {
      combine(target, bytes, modes_);
    } else {
      std::ranges::copy(bytes, target.begin());
    }
    return !target.empty();
  }

  Actor actor_;
  const Transfer& transfer_;
  const TransferModes& modes_;
  Accesses& accesses_;
  std::uint64_t bytes_;
  std::uint32_t alignment_;
};

}  // namespace

std::string objection_to(const Transfer& transfer) {
  if (transfer.route == Transfer::Route::fill) return {};
  if (transfer.bursts > most_bursts)
    return fmt::format("a `blockCount` of {}, where a copy can have {}", transfer.bursts,
                       most_bursts);
  if (transfer.burst_bytes > most_burst_bytes)
    return fmt::format("a burst of {} bytes, which the chip cannot hold", transfer.burst_bytes);
  if (std::max(transfer.left_padding, transfer.right_padding) > block_bytes)
    return "more than 32 bytes of padding on one side";
  if (transfer.burst_bytes % bytes_in(transfer.type) != 0)
    return fmt::format("a `blockLen` of {} bytes, which ends inside an element",
                       transfer.burst_bytes);
  return {};
}

void run_transfer(Actor actor, const Transfer& transfer, const TransferModes& modes,
                  Accesses& accesses) {
  if (transfer.burst_bytes == 0) return;
  const Mover mover(actor, transfer, modes, accesses);
  for (std::uint64_t burst = 0; burst < transfer.bursts; ++burst) {
    switch (transfer.route) {
      case Transfer::Route::in:
        mover.move_in(burst);
        break;
      case Transfer::Route::out:
        mover.move_out(burst);
        break;
      case Transfer::Route::on_chip:
        mover.move_on_chip(burst);
        break;
      case Transfer::Route::fill:
        mover.fill();
        break;
    }
  }
}

}  // namespace accelscope::kernel::ascendc
