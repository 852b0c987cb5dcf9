#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "trace/event.h"
#include "trace/raw_chunks.h"

namespace accelscope::trace {

/// Merges a raw file's event streams, and the samples taken of its process, by time.
class RawMerge {
 public:
  RawMerge();
  RawMerge(const RawMerge&) = delete;
  RawMerge& operator=(const RawMerge&) = delete;
  RawMerge(RawMerge&&) = delete;
  RawMerge& operator=(RawMerge&&) = delete;
  ~RawMerge();

  /// Leaves out all that is stamped later.
  void stop_after(std::uint64_t tick) { last_tick_ = std::min(last_tick_, tick); }

  void add(RawStream& stream);
  /// Those up to `packed_tick` are left out.
  void add_samples(File samples, std::uint64_t packed_tick);

  /// Times are still in ticks. A `heap_scan` is always the last of its batch.
  std::span<Event> next();

  /// Damage in one stream ends all of them at this tick, since they depend on each other.
  [[nodiscard]] std::optional<std::uint64_t> damaged_after() const { return damaged_after_; }

  /// After the last event: where each stream that had any would go on.
  [[nodiscard]] std::map<const RawStream*, RawStream::Position> positions() const;

 private:
  class Source;

  /// Unread events of one source. Never empty.
  struct Run {
    const Event* next;
    const Event* end;
    Source* source;
  };

  void add(std::unique_ptr<Source> source);
  bool refill(Run& run);
  void sink_first_run();

  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<Run> runs_;  ///< A heap, with the earliest next event first.
  std::vector<Event> batch_;
  std::uint64_t last_tick_ = UINT64_MAX;
  std::optional<std::uint64_t> damaged_after_;
};

}  // namespace accelscope::trace
