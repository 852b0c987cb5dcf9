#include "kernel/ascendc/accesses.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace accelscope::kernel::ascendc {
namespace {

using check::Tool;
using check::access::Batch;
using check::access::Operation;
using check::access::Problem;

Batch batch_of(Actor actor, Batch batch, Address address, std::uint64_t bytes) {
  batch.lane_bytes = bytes;
  batch.first = address;
  batch.thread = static_cast<check::access::ThreadId>(actor.pipe);
  return batch;
}

/// The part of `bytes` at `offset` that lies in a buffer of that `size`, as a start and an end.
std::pair<std::int64_t, std::int64_t> clip(std::int64_t offset, std::uint64_t bytes,
                                           std::uint64_t size) {
  const auto inside = [&](std::int64_t at) {
    return std::clamp<std::int64_t>(at, 0, static_cast<std::int64_t>(size));
  };
  return {inside(offset), inside(static_cast<std::int64_t>(offset + bytes))};
}

}  // namespace

void Accesses::for_each_inside(Actor actor, Local place, const Footprint& footprint, bool is_write,
                               std::uint32_t alignment, auto visit) {
  if (footprint.bytes() == 0) return;
  const ChipBuffer& buffer = memory_.at(actor.site, place.buffer);
  Allocation& part = buffer.part();
  const Address base = part.buffer.base;
  const auto complain = [&](BadAccess access) {
    report(worker_, Tool::memcheck, fault_of(worker_, actor, part, access));
  };
  if ((base + place.offset) % alignment != 0) {
    complain({Problem::misaligned, is_write, base + place.offset, footprint.bytes(),
              footprint.bytes(), alignment});
  }

  std::uint64_t position = 0;
  std::uint64_t outside = 0;
  Footprint::Piece farthest{};
  for (auto [offset, bytes] : footprint.pieces()) {
    offset += place.offset;
    const auto [begin, end] = clip(offset, bytes, part.buffer.size);
    const auto inside = static_cast<std::uint64_t>(end - begin);
    if (inside != 0)
      visit(
          Unwritten::Stretch{*buffer.whole, part, base + begin, inside, position + begin - offset});
    if (inside != bytes && (outside == 0 || (farthest.offset >= 0 && offset > farthest.offset)))
      farthest = {offset, bytes};
    outside += bytes - inside;
    position += bytes;
  }
  if (outside != 0)
    complain({Problem::out_of_bounds, is_write, base + farthest.offset, farthest.bytes, outside});
}

Values Accesses::read(Actor actor, Local place, const Footprint& footprint,
                      std::uint32_t alignment) {
  Values values{Bytes(footprint.bytes())};
  for_each_inside(actor, place, footprint, false, alignment, [&](const Unwritten::Stretch& each) {
    // The checker would report unwritten bytes at once, so it is shown none.
    check::access::WrittenBytes& written = each.whole.buffer.written;
    check::access::WrittenBytes hidden = std::exchange(written, {});
    worker_.check(actor.site, each.whole.data(), batch_of(actor, {}, each.address, each.bytes));
    written = std::move(hidden);
    std::memcpy(&values.bytes[each.position], reinterpret_cast<void*>(each.address), each.bytes);
    unwritten_.read(actor, each, values);
  });
  return values;
}

void Accesses::write(Actor actor, Local place, const Footprint& footprint, const Values& values,
                     std::uint32_t alignment) {
  for_each_inside(actor, place, footprint, true, alignment, [&](const Unwritten::Stretch& each) {
    const std::byte* bytes = &values.bytes[each.position];
    worker_.check(actor.site, each.whole.data(),
                  batch_of(actor, {.operation = Operation::write}, each.address, each.bytes));
    std::memcpy(reinterpret_cast<void*>(each.address), bytes, each.bytes);
    unwritten_.wrote(each, values);
  });
}

std::pair<std::span<std::byte>, std::uint64_t> Accesses::open(Actor actor, Global place,
                                                              std::uint64_t offset,
                                                              std::uint64_t bytes, Batch batch) {
  const Address address = reinterpret_cast<Address>(place.address) + offset;
  if (worker_.check(actor.site, place.root, batch_of(actor, batch, address, bytes)).empty())
    return {{reinterpret_cast<std::byte*>(address), bytes}, 0};

  const Allocation* owner = worker_.owner_of(place.root);
  if (owner == nullptr || owner->buffer.freed) return {};
  const auto start = static_cast<std::int64_t>(address - owner->buffer.base);
  const auto [begin, end] = clip(start, bytes, owner->buffer.size);
  if (begin >= end) return {};
  const std::span inside(owner->data() + begin, owner->data() + end);
  batch.alignment = 1;
  batch.values = nullptr;
  batch = batch_of(actor, batch, owner->buffer.base + begin, inside.size());
  if (!worker_.check(actor.site, place.root, batch).empty()) return {};
  return {inside, begin - start};
}

Values Accesses::read(Actor actor, Global place, std::uint64_t offset, std::uint64_t bytes,
                      std::uint32_t alignment) {
  Values values{Bytes(bytes)};
  const auto [inside, skipped] =
      open(actor, place, offset, bytes, {.may_have_gaps = true, .alignment = alignment});
  if (inside.empty()) return values;
  std::ranges::copy(inside, &values.bytes[skipped]);
  if (worker_.checker().unwritten_reads().empty()) {
    Allocation& owner = *worker_.owner_of(place.root);
    unwritten_.read(
        actor, {owner, owner, reinterpret_cast<Address>(inside.data()), inside.size(), skipped},
        values);
  }
  return values;
}

void* Accesses::element(Site& site, Local place, std::uint32_t bytes, std::uint32_t use) {
  const Actor actor{site, Pipe::scalar};
  void* found = nullptr;
  for_each_inside(actor, place, {0, bytes}, use % synchronised == Use::writes, 1,
                  [&](const Unwritten::Stretch& each) {
                    if (each.bytes != bytes) return;
                    found = reinterpret_cast<void*>(each.address);
                    if ((use & Use::writes) == 0) unwritten_.use(actor, each);
                  });
  if (found != nullptr) return found;
  if (spare_ == nullptr) spare_ = &worker_.block_memory("a spare element", block_bytes, {});
  spare_->buffer.written.mark_all();
  return std::memset(spare_->data(), 0, block_bytes);
}

}  // namespace accelscope::kernel::ascendc
