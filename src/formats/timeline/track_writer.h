#pragma once

#include <memory>
#include <string>

#include "base/file.h"
#include "formats/timeline/sink.h"

namespace accelscope::formats::timeline {

/// A row in a viewer. No two processes have the same `pid`, and no two tracks the same `id`, which
/// is their thread's where it can be.
struct Track {
  enum class Kind : std::uint8_t { slices, counter, bytes };

  Kind kind{};
  std::int32_t pid = 0;
  std::int32_t id = 0;
  std::string name;
};

/// Stores tracks for a viewer. Slices that share a request are joined by a flow.
class TrackWriter {
 public:
  TrackWriter() = default;
  TrackWriter(const TrackWriter&) = delete;
  TrackWriter& operator=(const TrackWriter&) = delete;
  TrackWriter(TrackWriter&&) = delete;
  TrackWriter& operator=(TrackWriter&&) = delete;
  virtual ~TrackWriter() = default;

  virtual void add_process(std::int32_t pid, std::string_view label) = 0;
  virtual void add_track(const Track& track) = 0;
  virtual void add_slice(const Track& track, const Slice& slice) = 0;
  virtual void add_sample(const Track& track, std::uint64_t time, double value) = 0;
  virtual Result<> commit() = 0;
};

Result<std::unique_ptr<TrackWriter>> write_perfetto(const Path& path);
Result<std::unique_ptr<TrackWriter>> write_chrome(const Path& path);

}  // namespace accelscope::formats::timeline
