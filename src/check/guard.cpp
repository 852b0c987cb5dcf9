#include "check/guard.h"

#include <algorithm>
#include <cstring>

#include "base/result.h"

namespace accelscope::check {
namespace {

using Zone = Damage::Zone;

/// A byte that a kernel writes may happen to equal the pattern's.
constexpr std::uint64_t slack = 4;

bool reaches_low_end(const Damage& damage) {
  return damage.changed.start < damage.watched.start + slack;
}

bool reaches_high_end(const Damage& damage) {
  return damage.changed.end() + slack > damage.watched.end();
}

bool runs_into(const Damage& lower, const Damage& upper) {
  constexpr std::uint64_t widest_padding = std::uint64_t{2} << 20U;
  if (!reaches_high_end(lower) || !reaches_low_end(upper)) return false;
  if (lower.layout.base == upper.layout.base) return reaches_low_end(lower);
  return lower.zone == Zone::after && upper.zone == Zone::before && lower.buffer.address != 0 &&
         upper.layout.base - lower.layout.whole().end() <= widest_padding;
}

}  // namespace

/// Neighbours differ, or a kernel that copies one's zone to another's would go unseen. As floats of
/// any width the bytes are finite and modest: a sum with them changes, and a product with 0 is 0.
Guard::Guard(Layout layout, std::uint64_t serial) : layout_(layout) {
  const auto low = static_cast<std::byte>(0x81 + serial % 113);
  pattern_ = {low, static_cast<std::byte>(0xb5 + serial % 13), low,
              static_cast<std::byte>(0xbb + serial % 10)};
  buffer.bytes = layout.bytes;
}

std::vector<std::byte> Guard::pattern_for(Range offsets) const {
  std::vector<std::byte> bytes(offsets.bytes);
  std::size_t filled = std::min(pattern_.size(), bytes.size());
  for (std::size_t index = 0; index < filled; ++index)
    bytes[index] = pattern_.at((offsets.start + index) % pattern_.size());
  for (; filled < bytes.size(); filled *= 2)
    std::memcpy(&bytes[filled], bytes.data(), std::min(filled, bytes.size() - filled));
  return bytes;
}

bool Guard::paint(DeviceBytes& device, Range offsets) const {
  return offsets.bytes == 0 || device.write(layout_.base, offsets.start, pattern_for(offsets));
}

bool Guard::arm(DeviceBytes& device, std::uint64_t poison_bytes) {
  armed_ = armed_ || (paint(device, {0, layout_.front}) &&
                      paint(device, {layout_.front + layout_.bytes, layout_.back}));
  const Range more = Range::between(poisoned_, std::min(poison_bytes, layout_.bytes));
  if (!armed_ || !paint(device, {layout_.front + more.start, more.bytes})) return false;
  poisoned_ += more.bytes;
  return true;
}

void Guard::disarm() {
  armed_ = false;
  poisoned_ = 0;
}

bool Guard::verify(DeviceBytes& device, std::vector<Damage>& found) {
  if (!armed_) return true;
  const std::array<std::pair<Zone, Range>, 3> zones{
      {{Zone::before, {0, layout_.front}},
       {Zone::freed, {layout_.front, poisoned_}},
       {Zone::after, {layout_.front + layout_.bytes, layout_.back}}}};
  for (const auto& [zone, offsets] : zones) {
    if (offsets.bytes == 0) continue;
    std::vector<std::byte> seen(offsets.bytes);
    if (!device.read(layout_.base, offsets.start, seen)) return false;
    const std::vector<std::byte> wanted = pattern_for(offsets);
    if (std::memcmp(seen.data(), wanted.data(), seen.size()) == 0) continue;
    const auto first = std::ranges::mismatch(seen, wanted).in1;
    const auto last = std::mismatch(seen.rbegin(), seen.rend(), wanted.rbegin()).first.base();
    const Range changed{offsets.start + (first - seen.begin()),
                        static_cast<std::uint64_t>(last - first)};
    found.push_back({buffer, zone, offsets, changed, layout_});
    if (!paint(device, changed)) disarm();
  }
  return true;
}

std::vector<Damage> without_trampled(std::vector<Damage> found) {
  std::ranges::sort(
      found, {}, [](const Damage& damage) { return std::pair(damage.layout.base, damage.zone); });
  std::vector<Damage> kept;
  for (auto first = found.begin(); first != found.end();) {
    auto last = first;
    while (last + 1 != found.end() && runs_into(*last, last[1])) ++last;
    const bool crosses = first->layout.base != last->layout.base;
    if (crosses && first->zone == Zone::after && reaches_low_end(*first)) {
      kept.push_back(*first);
    } else if (crosses && last->zone == Zone::before && reaches_high_end(*last)) {
      kept.push_back(*last);
    } else {
      kept.insert(kept.end(), first, last + 1);
    }
    first = last + 1;
  }
  return kept;
}

Fault fault_of(const Damage& damage, const Deed& deed) {
  const BufferFacts& buffer = damage.buffer;
  const auto first = static_cast<std::int64_t>(damage.changed.start - damage.layout.front);
  const std::int64_t last = first + static_cast<std::int64_t>(damage.changed.bytes) - 1;
  const bool before = damage.zone == Zone::before;
  const bool is_freed = damage.zone == Zone::freed;
  Fault fault = is_freed ? after_free(buffer, deed, {static_cast<std::uint64_t>(first)})
                         : overrun(buffer, deed, first, damage.changed.bytes);
  fault.details = {fmt::format("bytes changed from offset {} to {}", first, last)};
  if (is_freed) {
    fault.bytes = damage.changed.bytes;
    fault.evidence.push_back({"access_bytes", static_cast<std::int64_t>(damage.changed.bytes)});
    return fault;
  }
  if (before ? reaches_low_end(damage) : reaches_high_end(damage))
    fault.details.emplace_back(
        "the guard zone ends there, so it may go further: see --guard-bytes");
  fault.help = before ? "can an index be negative, as at the first element of a stencil?"
                      : "does the kernel compare its index with the length, in its last block too?";
  return fault;
}

Fault fault_of(const Damage& damage, const Launch& launch) {
  Fault fault =
      fault_of(damage, Deed{quoted_kernel(launch.kernel), "wrote", launch.stack, launch.kernel});
  fault.evidence.push_back({"launch", static_cast<std::int64_t>(launch.number)});
  return fault;
}

}  // namespace accelscope::check
