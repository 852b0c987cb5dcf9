#pragma once

#include "trace/event.h"
#include "trace/varint.h"

namespace accelscope::trace {

/// Codes events as differences from the one before. Both sides start afresh with each chunk.
class RawEventCoder {
 public:
  static constexpr std::size_t max_bytes = 1 + 5 * max_varint_bytes;

  /// `event.time` is in clock ticks here.
  [[gnu::always_inline]] char* put(char* out, const Event& event) {
    const EventFields fields = fields_of(event.kind);
    *out++ = static_cast<char>(event.kind);
    const std::uint64_t elapsed = event.time > time_ ? event.time - time_ : 0;
    time_ += elapsed;
    out = put_varint(out, elapsed);
    if (fields.pool) out = put_varint(out, row(event.pool));
    if (fields.address) {
      out = put_varint(out, zigzag(event.address + negated_address_));
      negated_address_ = 0 - event.address;
    }
    if (fields.value) out = put_varint(out, event.value);
    if (fields.stack) out = put_varint(out, row(event.stack));
    return out;
  }

  /// Reads what follows the kind.
  [[gnu::always_inline]] void get(ByteReader& in, Event& event) {
    const EventFields fields = fields_of(event.kind);
    time_ += in.varint();
    event.time = time_;
    event.pool = fields.pool ? in.varint32<PoolId>() : PoolId::none;
    event.address = 0;
    if (fields.address) {
      event.address = unzigzag(in.varint()) - negated_address_;
      negated_address_ = 0 - event.address;
    }
    event.value = fields.value ? in.varint() : 0;
    event.stack = fields.stack ? in.varint32<StackId>() : StackId::none;
  }

 private:
  std::uint64_t time_ = 0;
  /// Negated so that the search for leaks does not take it for the program's pointer.
  Address negated_address_ = 0;
};

}  // namespace accelscope::trace
