#pragma once

#include <memory>
#include <optional>

#include "base/file.h"
#include "trace/raw_format.h"

namespace accelscope::trace {

/// A trace's control block, mapped from outside the traced processes.
class ControlFile {
 public:
  /// Fails if the directory already has one, which is what keeps two runs apart.
  static Result<ControlFile> create(const Path& directory, Settings settings, bool paused);
  static Result<ControlFile> open(const Path& directory);

  /// A copy, for a reader that may have no right to write.
  static Result<ControlBlock> read(const Path& directory);

  /// Takes effect at once in every traced process, whatever each has asked for itself.
  void set_recording(bool recording);

  struct Snapshots {
    std::uint32_t begun;
    std::uint32_t ended;
  };
  /// Asks each Python process to search its heap, and waits for as long as that may take.
  Snapshots take_snapshot();

  /// Measures the clock's rate again, over all the time since `create`.
  void refine_time_scale();

  /// Whether `run` or a traced process is still there to obey.
  [[nodiscard]] bool has_listeners() const;

  struct Failure {
    std::int32_t pid;
    std::int32_t error;
  };
  /// The first time that a process had to stop recording.
  [[nodiscard]] std::optional<Failure> first_failure() const;

  /// Recording stops where it would leave less than this free on the disk.
  void spare(std::uint64_t bytes) { shared(block_->spared_bytes).store(bytes); }
  [[nodiscard]] std::uint64_t spared_bytes() const { return shared(block_->spared_bytes).load(); }

  // The bound of `--max-size`: see `ControlBlock`.
  [[nodiscard]] std::uint64_t taken_bytes() const { return shared(block_->taken_bytes).load(); }
  void take(std::uint64_t bytes) { shared(block_->taken_bytes) += bytes; }
  void allow(std::uint64_t taken_bytes, std::uint32_t piece_bytes);
  /// Tells those that wait for room that it is worth it. Does nothing after `end_heartbeat`.
  void beat();
  void start_heartbeat() { shared(block_->heartbeat).store(1); }
  void end_heartbeat();
  /// Returns when a process has taken room or waits for some, at `end_heartbeat`, or after 0.1 s.
  void wait_for_takers() const;

  [[nodiscard]] std::uint32_t image_count() const { return shared(block_->images).load(); }
  [[nodiscard]] Clock clock() const { return block_->settings.clock; }

 private:
  static Result<ControlFile> map(File file);
  ControlFile(File file, std::shared_ptr<ControlBlock> block)
      : file_(std::move(file)), block_(std::move(block)) {}

  File file_;
  std::shared_ptr<ControlBlock> block_;
  std::uint64_t origin_nanoseconds_ = 0;
};

/// The fastest clock that orders events across this machine's cores.
Clock best_clock();

}  // namespace accelscope::trace
