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
  EventEncoder();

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

  std::uint64_t first_ = 0;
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

}  // namespace accelscope::trace
