#pragma once

// Events at rest. A program repeats itself, so an event is coded as what it repeats: its shape
// (all but time and address) is a row of a table, and its address is that of an earlier event.
// Neither reaches outside the chunk, so any chunk can be read, or dropped, alone.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/column.h"
#include "trace/event.h"

namespace accelscope::trace {

inline constexpr std::size_t max_chunk_events = std::size_t{1} << 16U;

class EventEncoder {
 public:
  /// `first` is the number of the first event that will be added.
  explicit EventEncoder(std::uint64_t first = 0);

  /// Times must not decrease, and a chunk holds at most `max_chunk_events`.
  void add(std::span<const Event> events);
  [[nodiscard]] std::size_t size() const { return count_; }

  /// The payload of a chunk with all that was added. The next chunk follows on from it.
  std::string finish();

 private:
  std::uint32_t add_shape(const Event& event);
  void add_address(Address address);

  struct CachedShape {
    std::uint64_t value = 0;
    std::uint64_t origin = 0;
    std::uint64_t action = 0;  ///< Never 0 for an event, since no kind is.
    std::uint32_t row = 0;
  };

  struct LastUse {
    Address address = 0;
    std::uint32_t position = 0;  ///< From 1.
  };

  std::uint64_t first_;
  std::uint32_t count_ = 0;
  std::uint64_t time_ = 0;
  Address new_address_ = 0;
  std::uint32_t shape_count_ = 0;
  std::uint32_t chunks_without_matches_ = 0;
  // Both caches may forget: that costs a few bytes, and saves probing.
  std::vector<CachedShape> shape_cache_;
  std::vector<LastUse> address_cache_;
  std::vector<std::uint64_t> times_;
  std::vector<std::uint32_t> shape_rows_;
  std::vector<std::uint32_t> distances_;
  ByteWriter new_shapes_;
  ByteWriter new_addresses_;
  ColumnCompressor compressor_;
};

class EventDecoder {
 public:
  /// Fills `events` and returns the number of the first, or nothing if the payload is malformed.
  std::optional<std::uint64_t> decode(std::string_view payload, std::vector<Event>& events);

 private:
  ColumnDecompressor decompressor_;
  std::vector<std::uint64_t> times_;
  std::vector<std::uint32_t> shape_rows_;
  std::vector<std::uint32_t> distances_;
  std::string new_shapes_;
  std::string new_addresses_;
  std::vector<Event> shapes_;
};

/// One image's events chunks, in order. Where events are missing it puts in a `resume`.
class EventSequence {
 public:
  /// Before the first chunk: a checkpoint stands in for this many events.
  void start_at(std::uint64_t number) { next_ = known_ = number; }

  /// Valid until the next call. Empty for a chunk that is malformed or out of place.
  std::span<Event> add(std::string_view payload);

  [[nodiscard]] std::uint64_t next_number() const { return next_; }
  /// How many of those before it were read, or stood in for.
  [[nodiscard]] std::uint64_t known() const { return known_; }

 private:
  EventDecoder decoder_;
  std::vector<Event> events_;
  std::uint64_t next_ = 0;
  std::uint64_t known_ = 0;
};

}  // namespace accelscope::trace
