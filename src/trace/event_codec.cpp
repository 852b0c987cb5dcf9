#include "trace/event_codec.h"

#include <algorithm>

namespace accelscope::trace {
namespace {

constexpr unsigned cache_bits = 13;

std::size_t slot_of(std::uint64_t key) {
  return (key * 0x9e37'79b9'7f4a'7c15U) >> (64 - cache_bits);
}

std::uint64_t origin_of(const Event& event) {
  return std::uint64_t{row(event.pool)} << 32U | row(event.stack);
}
std::uint64_t action_of(const Event& event) {
  return std::uint64_t{event.thread} << 8U | static_cast<std::uint8_t>(event.kind);
}

std::size_t shape_slot(const Event& event) {
  return slot_of(event.value + (std::uint64_t{row(event.stack)} << 20U) +
                 (std::uint64_t{event.thread} << 44U) +
                 (static_cast<std::uint64_t>(event.kind) << 56U));
}

Event read_shape(ByteReader& in) {
  Event shape;
  const std::uint64_t kind = in.varint();
  if (!is_event_kind(kind)) in.reject();
  shape.kind = static_cast<EventKind>(kind);
  shape.thread = in.varint32();
  shape.pool = in.varint32<PoolId>();
  shape.value = in.varint();
  shape.stack = in.varint32<StackId>();
  return shape;
}

}  // namespace

EventEncoder::EventEncoder(std::uint64_t first)
    : first_(first),
      shape_cache_(1U << cache_bits),
      address_cache_(1U << cache_bits),
      times_(max_chunk_events),
      shape_rows_(max_chunk_events),
      distances_(max_chunk_events) {}

void EventEncoder::add(std::span<const Event> events) {
  constexpr std::ptrdiff_t lead = 8;
  // Locals stay in registers, where members would be loaded again after every store.
  CachedShape* const shapes = shape_cache_.data();
  LastUse* const uses = address_cache_.data();
  std::uint64_t* const times = times_.data();
  std::uint32_t* const shape_rows = shape_rows_.data();
  std::uint32_t* const distances = distances_.data();
  std::uint64_t time = time_;
  std::uint32_t count = count_;
  for (const Event& event : events) {
    if (events.data() + events.size() - &event > lead) {
      __builtin_prefetch(&shapes[shape_slot((&event)[lead])]);
      __builtin_prefetch(&uses[slot_of((&event)[lead].address)]);
    }
    times[count] = event.time - time;
    time = event.time;

    const std::uint64_t origin = origin_of(event);
    const std::uint64_t action = action_of(event);
    CachedShape& shape = shapes[shape_slot(event)];
    if (shape.value == event.value && shape.origin == origin && shape.action == action) [[likely]] {
      shape_rows[count] = shape.row;
    } else {
      shape_rows[count] = 0;
      shape = {event.value, origin, action, add_shape(event)};
    }

    LastUse& last = uses[slot_of(event.address)];
    if (last.address == event.address && last.position != 0) [[likely]] {
      distances[count] = count + 1 - last.position;
    } else {
      distances[count] = 0;
      add_address(event.address);
    }
    last = {event.address, ++count};
  }
  time_ = time;
  count_ = count;
}

std::uint32_t EventEncoder::add_shape(const Event& event) {
  new_shapes_.varint(static_cast<std::uint64_t>(event.kind));
  new_shapes_.varint(event.thread);
  new_shapes_.varint(row(event.pool));
  new_shapes_.varint(event.value);
  new_shapes_.varint(row(event.stack));
  return ++shape_count_;
}

void EventEncoder::add_address(Address address) {
  new_addresses_.varint(zigzag(address - new_address_));
  new_address_ = address;
}

std::string EventEncoder::finish() {
  ByteWriter payload;
  payload.varint(first_);
  payload.varint(count_);
  // A loop repeats itself, and matches then pay. Where they found little, the next chunks skip
  // them.
  const unsigned noisy_bytes = chunks_without_matches_ != 0 ? 2 : 0;
  compressor_.put_numbers<std::uint64_t>(payload, {times_.data(), count_}, 1);
  const std::size_t before = payload.bytes().size();
  compressor_.put_numbers<std::uint32_t>(payload, {shape_rows_.data(), count_}, noisy_bytes);
  compressor_.put_numbers<std::uint32_t>(payload, {distances_.data(), count_}, noisy_bytes);
  if (chunks_without_matches_ != 0) {
    --chunks_without_matches_;
  } else if (payload.bytes().size() - before > count_) {
    chunks_without_matches_ = 15;
  }
  for (ByteWriter* column : {&new_shapes_, &new_addresses_}) {
    compressor_.put(payload, column->bytes(), Effort::quick);
    column->clear();
  }
  first_ += count_;
  time_ = new_address_ = count_ = shape_count_ = 0;
  std::ranges::fill(shape_cache_, CachedShape{});
  std::ranges::fill(address_cache_, LastUse{});
  return std::string(payload.bytes());
}

std::optional<std::uint64_t> EventDecoder::decode(std::string_view payload,
                                                  std::vector<Event>& events) {
  ByteReader in(payload);
  const std::uint64_t first = in.varint();
  const auto count = in.below<std::size_t>(max_chunk_events + 1);
  decompressor_.get_numbers(in, count, times_);
  decompressor_.get_numbers(in, count, shape_rows_);
  decompressor_.get_numbers(in, count, distances_);
  ByteReader new_shapes = decompressor_.get(in, new_shapes_, count * 5 * max_varint_bytes);
  ByteReader new_addresses = decompressor_.get(in, new_addresses_, count * max_varint_bytes);
  if (in.failed()) return std::nullopt;

  events.resize(count);
  shapes_.resize(1);
  std::uint64_t time = 0;
  Address new_address = 0;
  for (std::size_t index = 0; index < count; ++index) {
    std::size_t shape = shape_rows_[index];
    const std::size_t distance = distances_[index];
    if (shape >= shapes_.size() || distance > index) return std::nullopt;
    if (shape == 0) {
      shape = shapes_.size();
      shapes_.push_back(read_shape(new_shapes));
    }
    if (distance == 0) new_address += unzigzag(new_addresses.varint());
    time += times_[index];
    Event& event = events[index] = shapes_[shape];
    event.time = time;
    event.address = distance == 0 ? new_address : events[index - distance].address;
  }
  for (const ByteReader& column : {new_shapes, new_addresses}) {
    if (column.failed() || !column.done()) return std::nullopt;
  }
  return first;
}

std::span<Event> EventSequence::add(std::string_view payload) {
  const auto first = decoder_.decode(payload, events_);
  if (!first || *first < next_ || events_.empty()) return {};
  const bool follows = *first == next_;
  known_ += events_.size();
  next_ = *first + events_.size();
  if (!follows) {
    events_.insert(events_.begin(), Event{.time = events_[0].time, .kind = EventKind::resume});
  }
  return events_;
}

}  // namespace accelscope::trace
