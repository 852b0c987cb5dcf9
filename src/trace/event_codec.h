#pragma once

// Events at rest. A program repeats itself, so an event is coded as what it repeats: its shape
// (all but time and address) is a row of a table, and its address is that of an earlier event.
// Neither reaches outside the chunk, so any chunk can be read, or dropped, alone.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/column.h"
#include "trace/event.h"

namespace accelscope::trace {

inline constexpr std::size_t max_chunk_events = std::size_t{1} << 18U;

class EventEncoder {
 public:
  EventEncoder();

  /// Times must not decrease, and a chunk holds at most `max_chunk_events`.
  void add(std::span<const Event> events);
  [[nodiscard]] std::size_t size() const { return count_; }

  /// The payload of a chunk with all that was added. The next chunk follows on from it.
  std::string finish();

 private:
  void add_shape(const Event& event);
  void add_address(Address address);

  struct LastUse {
    Address address = 0;
    std::uint32_t position = 0;  ///< From 1, among the events that have an address.
  };

  std::uint64_t first_ = 0;
  std::size_t count_ = 0;
  std::uint64_t time_ = 0;
  Address new_address_ = 0;
  std::uint32_t addressed_ = 0;
  // Both caches may forget: that costs a few bytes, and saves probing.
  std::vector<std::uint32_t> shape_cache_;
  std::vector<LastUse> address_cache_;
  std::vector<Event> shapes_;
  ByteWriter times_, shape_rows_, new_shapes_, distances_, new_addresses_;
  ColumnCompressor compressor_;
};

class EventDecoder {
 public:
  /// Fills `events` and returns the number of the first, or nothing if the payload is malformed.
  std::optional<std::uint64_t> decode(std::string_view payload, std::vector<Event>& events);

 private:
  ColumnDecompressor decompressor_;
  std::array<std::string, 5> columns_;
  std::vector<Event> shapes_;
  std::vector<Address> addresses_;
};

}  // namespace accelscope::trace
