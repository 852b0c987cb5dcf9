#pragma once

#include <deque>
#include <mutex>

#include "trace/pieces.h"

namespace accelscope::trace {

/// Turns a running image's raw chunks into segments, and its oldest segments into a checkpoint.
/// Only the `run` that started the image may have one.
class PiecePacker {
 public:
  struct Segment {
    std::uint64_t number = 0;
    Progress progress;
    std::uint64_t bytes = 0;  ///< What dropping it gives back.
    /// Later events refer to no chunk of the passing stream before this one.
    std::uint32_t passing_needed = 0;
  };

  struct Measure {
    std::uint64_t bytes = 0;
    std::uint64_t packable_bytes = 0;
    std::uint64_t checkpoint_bytes = 0;
    std::uint64_t streams = 0;
  };

  explicit PiecePacker(const Path& raw) : raw_(raw), folder_(pieces_path(raw)) {}

  [[nodiscard]] Measure measure() const;

  /// Packs all that has been written. Whoever adds to the samples holds `samples` meanwhile.
  Result<> pack(Clock clock, std::mutex& samples);

  /// Puts `checkpoint` in the place of the first `count` segments.
  Result<> drop(std::size_t count, const Checkpoint& checkpoint);

  [[nodiscard]] const std::deque<Segment>& segments() const { return segments_; }

 private:
  Result<> write_segment(const Progress& progress, const std::vector<std::string>& payloads,
                         std::uint32_t passing_needed);
  void remove_packed_chunks() const;
  void remove_packed_samples() const;

  Path raw_;
  Path folder_;
  Segment newest_;
  std::deque<Segment> segments_;
};

}  // namespace accelscope::trace
