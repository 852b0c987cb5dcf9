#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "trace/event.h"
#include "trace/varint.h"

namespace accelscope::trace {

/// Codes events as differences from the one before. Both sides start afresh with each chunk.
///
/// A 32-bit head holds the kind, the pool, and the lengths of the four numbers that follow. Varints
/// would be a byte or two shorter, but each costs a branch that cannot be predicted.
class RawEventCoder {
 public:
  /// What `put` may write and `get` may read, which is more than the event takes.
  static constexpr std::size_t max_bytes = 4 + 4 * 8;
  static constexpr std::uint32_t max_pool = 0xfff;

  /// Not an event: those that follow are from the thread whose id is this one's value.
  static constexpr EventKind thread_switch{0};

  /// `event.time` is in clock ticks here.
  [[gnu::always_inline]] char* put(char* out, const Event& event) {
    const std::uint64_t elapsed = event.time > time_ ? event.time - time_ : 0;
    time_ += elapsed;
    const std::uint64_t moved = zigzag(event.address + negated_address_);
    negated_address_ = 0 - event.address;

    std::uint32_t head = static_cast<std::uint32_t>(event.kind) | (row(event.pool) & max_pool)
                                                                      << 8U;
    char* end = out + sizeof head;
    const auto number = [&](std::uint64_t value, unsigned shift) {
      const auto extra_bytes = static_cast<std::uint32_t>(63 ^ std::countl_zero(value | 1U)) / 8;
      std::memcpy(end, &value, sizeof value);
      end += extra_bytes + 1;
      head |= extra_bytes << shift;
    };
    number(event.value, 20);
    number(row(event.stack), 23);
    number(moved, 26);
    number(elapsed, 29);
    std::memcpy(out, &head, sizeof head);
    return end;
  }

  /// Sets all but the thread, and returns the end of the record. The kind is not checked.
  [[gnu::always_inline]] const char* get(const char* in, Event& event) {
    std::uint32_t head = 0;
    std::memcpy(&head, in, sizeof head);
    in += sizeof head;
    const auto number = [&](unsigned shift) {
      static constexpr auto masks = [] {
        std::array<std::uint64_t, 8> table{};
        for (unsigned index = 0; index < 8; ++index) table[index] = UINT64_MAX >> (56 - 8 * index);
        return table;
      }();
      const unsigned extra_bytes = head >> shift & 7U;
      std::uint64_t value = 0;
      std::memcpy(&value, in, sizeof value);
      in += extra_bytes + 1;
      return value & masks[extra_bytes];
    };
    event.kind = static_cast<EventKind>(head);
    event.pool = static_cast<PoolId>(head >> 8U & max_pool);
    event.value = number(20);
    event.stack = static_cast<StackId>(number(23));
    negated_address_ -= unzigzag(number(26));
    event.address = 0 - negated_address_;
    time_ += number(29);
    event.time = time_;
    return in;
  }

 private:
  std::uint64_t time_ = 0;
  /// Negated so that the search for leaks does not take it for the program's pointer.
  Address negated_address_ = 0;
};

}  // namespace accelscope::trace
