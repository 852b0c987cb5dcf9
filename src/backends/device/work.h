#pragma once

// Work that the program gives a device.

#include <string_view>

#include "backends/device/call.h"

namespace accelscope::device {

struct Queue {
  PoolId pool = PoolId::none;  ///< The device's.
  Word stream = 0;
};

/// Bytes that a copy or a fill touches. The address is 0 where it is not known.
struct Span {
  Address address = 0;
  std::uint64_t bytes = 0;
};

struct Transfer {
  trace::EventKind kind = trace::EventKind::copy;
  std::uint64_t bytes = 0;
  Span to;
  Span from;
};

inline Transfer copy(trace::EventKind kind, Address to, Address from, std::uint64_t bytes) {
  return {kind, bytes, {to, bytes}, {from, bytes}};
}

inline Transfer fill(Address to, std::uint64_t bytes) {
  return {trace::EventKind::fill, bytes, {to, bytes}};
}

/// `row`, repeated. Each span runs from the first byte of its first row to the last of its last.
inline Transfer in_rows(Transfer row, std::uint64_t height, std::uint64_t to_pitch,
                        std::uint64_t from_pitch = 0) {
  if (height == 0 || row.bytes == 0) return {row.kind};
  row.bytes *= height;
  row.to.bytes += (height - 1) * to_pitch;
  row.from.bytes += (height - 1) * from_pitch;
  return row;
}

/// Ascend and CUDA number the first directions alike.
inline trace::EventKind direction(std::int32_t kind) {
  if (kind == 1) return trace::EventKind::copy_in;
  return kind == 2 ? trace::EventKind::copy_out : trace::EventKind::copy;
}

void write_work(Queue queue, trace::EventKind kind);
void write_transfer(Queue queue, const Transfer& transfer);

/// After a launch in any layer. An inner layer's name stands in for an empty one of the outermost.
void write_launch(Queue queue, std::string_view kernel);

void note_graph_launch();

}  // namespace accelscope::device
