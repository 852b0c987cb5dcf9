#pragma once

#include <algorithm>
#include <cstdint>

#include "base/ids.h"

namespace accelscope::check {

/// Bytes by address, or by offset in a block. A suspect program's may run past the last address.
struct Range {
  Address start = 0;
  std::uint64_t bytes = 0;

  static Range between(Address start, Address end) { return {start, std::max(start, end) - start}; }

  [[nodiscard]] bool wraps() const { return bytes > UINT64_MAX - start; }
  [[nodiscard]] Address end() const { return wraps() ? UINT64_MAX : start + bytes; }
  [[nodiscard]] bool contains(Address address) const { return address >= start && address < end(); }

  [[nodiscard]] bool contains(Range other) const {
    return other.start >= start && !other.wraps() && other.end() <= end();
  }

  [[nodiscard]] Range within(Range other) const {
    return between(std::max(start, other.start), std::min(end(), other.end()));
  }

  auto operator<=>(const Range&) const = default;
};

}  // namespace accelscope::check
