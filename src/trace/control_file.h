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
