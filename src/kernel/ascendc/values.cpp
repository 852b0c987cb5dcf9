#include "kernel/ascendc/values.h"

#include <algorithm>

namespace accelscope::kernel::ascendc {

void Values::blame(std::uint64_t offset, std::uint64_t count, Origin origin) {
  if (origin == Origin::none || count == 0) return;
  origins.resize(bytes.size());
  std::fill_n(&origins[offset], count, origin);
}

Origin Values::origin_in(std::uint64_t offset, std::uint64_t count) const {
  if (origins.empty()) return Origin::none;
  for (const Origin origin : std::span(origins).subspan(offset, count)) {
    if (origin != Origin::none) return origin;
  }
  return Origin::none;
}

void Values::inherit(const Values& source, std::uint64_t elements) {
  if (source.origins.empty()) return;
  const std::uint64_t from = source.bytes.size();
  const std::uint64_t to = bytes.size();
  // An element of 4 bits stands for its whole byte.
  const auto width = [&](std::uint64_t size) { return (size + elements - 1) / elements; };
  for (std::uint64_t index = 0; index < elements; ++index)
    blame(index * to / elements, width(to), source.origin_in(index * from / elements, width(from)));
}

void Values::append(const Values& source, std::uint64_t offset, std::uint64_t count) {
  const std::uint64_t end = bytes.size();
  const auto taken = std::span(source.bytes).subspan(offset, count);
  bytes.insert(bytes.end(), taken.begin(), taken.end());
  if (origins.empty() && source.origins.empty()) return;
  origins.resize(bytes.size());
  if (!source.origins.empty())
    std::copy_n(source.origins.data() + offset, count, origins.data() + end);
}

void Footprint::add(std::uint64_t offset, std::uint64_t bytes) {
  if (bytes == 0) return;
  bytes_ += bytes;
  if (!pieces_.empty() && pieces_.back().offset + pieces_.back().bytes == offset) {
    pieces_.back().bytes += bytes;
  } else {
    pieces_.push_back({static_cast<std::int64_t>(offset), bytes});
  }
}

}  // namespace accelscope::kernel::ascendc
