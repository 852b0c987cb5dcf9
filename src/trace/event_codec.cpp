#include "trace/event_codec.h"

#include <algorithm>

namespace accelscope::trace {
namespace {

constexpr unsigned cache_bits = 15;
constexpr int noise_level = 1;
constexpr int pattern_level = 3;

std::size_t slot_of(std::uint64_t key) {
  return (key * 0x9e37'79b9'7f4a'7c15U) >> (64 - cache_bits);
}

bool same_shape(const Event& a, const Event& b) {
  return a.value == b.value && a.stack == b.stack && a.pool == b.pool && a.thread == b.thread &&
         a.kind == b.kind;
}

Event read_shape(ByteReader& in) {
  Event shape;
  const std::uint64_t kind = in.varint();
  if (is_event_kind(kind)) {
    shape.kind = static_cast<EventKind>(kind);
  } else {
    in.reject();
  }
  const EventFields fields = fields_of(shape.kind);
  shape.thread = in.varint32();
  if (fields.pool) shape.pool = in.varint32<PoolId>();
  if (fields.value) shape.value = in.varint();
  if (fields.stack) shape.stack = in.varint32<StackId>();
  return shape;
}

}  // namespace

EventEncoder::EventEncoder()
    : shape_cache_(1U << cache_bits), address_cache_(1U << cache_bits), shapes_(1) {}

void EventEncoder::add(std::span<const Event> events) {
  for (const Event& event : events) {
    times_.varint(event.time - time_);
    time_ = event.time;
    add_shape(event);
    if (fields_of(event.kind).address) add_address(event.address);
  }
  count_ += events.size();
}

void EventEncoder::add_shape(const Event& event) {
  const std::uint64_t key = event.value * 0x1'0000'01b3U +
                            (std::uint64_t{row(event.stack)} << 24U) +
                            (std::uint64_t{event.thread} << 44U) + (row(event.pool) << 8U) +
                            static_cast<std::uint64_t>(event.kind);
  std::uint32_t& cached = shape_cache_[slot_of(key)];
  if (same_shape(shapes_[cached], event)) {
    shape_rows_.varint(cached);
    return;
  }
  cached = static_cast<std::uint32_t>(shapes_.size());
  shapes_.push_back(event);
  shape_rows_.varint(0);
  const EventFields fields = fields_of(event.kind);
  new_shapes_.varint(static_cast<std::uint64_t>(event.kind));
  new_shapes_.varint(event.thread);
  if (fields.pool) new_shapes_.varint(row(event.pool));
  if (fields.value) new_shapes_.varint(event.value);
  if (fields.stack) new_shapes_.varint(row(event.stack));
}

void EventEncoder::add_address(Address address) {
  LastUse& last = address_cache_[slot_of(address)];
  ++addressed_;
  if (last.address == address && last.position != 0) {
    distances_.varint(addressed_ - last.position);
  } else {
    distances_.varint(0);
    new_addresses_.varint(zigzag(address - new_address_));
    new_address_ = address;
  }
  last = {address, addressed_};
}

std::string EventEncoder::finish() {
  ByteWriter payload;
  payload.varint(first_);
  payload.varint(count_);
  for (ByteWriter* column : {&times_, &shape_rows_, &new_shapes_, &distances_, &new_addresses_}) {
    compressor_.put(payload, column->bytes(), column == &times_ ? noise_level : pattern_level);
    column->clear();
  }
  first_ += count_;
  count_ = time_ = new_address_ = addressed_ = 0;
  std::ranges::fill(shape_cache_, 0);
  std::ranges::fill(address_cache_, LastUse{});
  shapes_.resize(1);
  return std::string(payload.bytes());
}

std::optional<std::uint64_t> EventDecoder::decode(std::string_view payload,
                                                  std::vector<Event>& events) {
  ByteReader in(payload);
  const std::uint64_t first = in.varint();
  const auto count = in.below<std::size_t>(max_chunk_events + 1);
  const std::size_t limit = count * 5 * max_varint_bytes;
  ByteReader times = decompressor_.get(in, columns_[0], limit);
  ByteReader shape_rows = decompressor_.get(in, columns_[1], limit);
  ByteReader new_shapes = decompressor_.get(in, columns_[2], limit);
  ByteReader distances = decompressor_.get(in, columns_[3], limit);
  ByteReader new_addresses = decompressor_.get(in, columns_[4], limit);
  if (in.failed()) return std::nullopt;

  events.resize(count);
  addresses_.resize(count);
  shapes_.resize(1);
  std::size_t addressed = 0;
  std::uint64_t time = 0;
  Address new_address = 0;
  for (Event& event : events) {
    auto shape = shape_rows.below<std::size_t>(shapes_.size());
    if (shape == 0) {
      shape = shapes_.size();
      shapes_.push_back(read_shape(new_shapes));
    }
    event = shapes_[shape];
    time += times.varint();
    event.time = time;
    if (!fields_of(event.kind).address) continue;
    const auto distance = distances.below<std::size_t>(addressed + 1);
    if (distance == 0) new_address += unzigzag(new_addresses.varint());
    event.address = distance == 0 ? new_address : addresses_[addressed - distance];
    addresses_[addressed++] = event.address;
  }
  for (const ByteReader& column : {times, shape_rows, new_shapes, distances, new_addresses}) {
    if (column.failed() || !column.done()) return std::nullopt;
  }
  return first;
}

}  // namespace accelscope::trace
