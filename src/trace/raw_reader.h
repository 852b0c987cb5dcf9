#pragma once

#include <functional>
#include <memory>

#include "trace/event_codec.h"
#include "trace/pieces.h"
#include "trace/process.h"
#include "trace/raw_definitions.h"
#include "trace/raw_merge.h"

namespace accelscope::trace {

/// A word of the process's memory that looked like a pointer when the process exited.
struct ScannedPointer {
  RegionKind region{};
  Address location = 0;
  Address target = 0;
};

/// Reads a raw file, finished or still growing, merging its threads and its samples by time.
/// What `run` has packed of it comes first. A `heap_scan` event is always the last of its batch.
class RawReader final : public ProcessReader {
 public:
  static Result<std::unique_ptr<RawReader>> open(const Path& path, const ControlBlock& control);

  RawReader(RawFile file, const Path& samples, const ControlBlock& control);

  std::span<const Event> next() override;
  [[nodiscard]] std::uint64_t bytes_read() const override;

  /// Whether the file has bytes that could not be read. Final only after the last event.
  [[nodiscard]] bool is_damaged() const { return damaged_; }

  /// Visits what the heap scan found. False if part of it is missing, when it proves nothing.
  bool read_scan(const std::function<void(const ScannedPointer&)>& visit);

 private:
  void open_pieces(bool running);
  std::span<Event> next_packed();
  void describe_process();
  void note_damage(std::string_view what);

  RawFile file_;
  TimeScale time_;
  bool damaged_ = false;
  RawStreams streams_;
  RawMerge merge_;
  PassingStrings passing_;
  PackedPieces packed_;
  std::optional<EventSequence> packed_events_;  ///< Until they have all been read.
  Event gap_;
  std::uint64_t packed_bytes_read_ = 0;
  std::uint64_t earliest_time_ = 0;
  std::vector<Event> closing_;  ///< What the recorder could no longer write.
  bool closed_ = false;
};

/// For a `RawHeader::stop_error`.
std::string describe_stop(std::int32_t error);

/// Where `run` keeps its samples of the process that writes `raw`.
Path samples_path(Path raw);

}  // namespace accelscope::trace
