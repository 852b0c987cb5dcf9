#pragma once

#include <cstdint>
#include <iterator>
#include <map>

#include "check/range.h"

namespace accelscope::check {

/// Eight bits for each byte of an address space, kept as runs.
class ByteStates {
 public:
  explicit ByteStates(std::uint8_t initial = 0) : runs_{{0, initial}} {}

  void change(Range range, std::uint8_t clear, std::uint8_t set);

  /// Calls `visit(Range, std::uint8_t)` for each run, in order.
  template <class Visit>
  void for_each(Range range, Visit visit) const {
    auto run = std::prev(runs_.upper_bound(range.start));
    for (Address at = range.start; at < range.end();) {
      const std::uint8_t state = run->second;
      const Address end = ++run == runs_.end() ? range.end() : std::min(run->first, range.end());
      visit(Range::between(at, end), state);
      at = end;
    }
  }

 private:
  std::map<Address, std::uint8_t> runs_;
};

/// Bytes that are not all in one piece.
struct Scatter {
  Address first = 0;
  std::uint64_t bytes = 0;
};

/// What copies and fills have done to the bytes of one block.
class Contents {
 public:
  void write(Range range) { states_.change(range, 0, written | used); }
  void use(Range range) { states_.change(range, 0, used); }

  [[nodiscard]] Scatter unwritten(Range range) const { return lacking(range, written); }
  [[nodiscard]] Scatter unused(Range range) const { return lacking(range, used); }

 private:
  static constexpr std::uint8_t written = 1;
  static constexpr std::uint8_t used = 2;

  [[nodiscard]] Scatter lacking(Range range, std::uint8_t bit) const;

  ByteStates states_;
};

}  // namespace accelscope::check
