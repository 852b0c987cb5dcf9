#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "trace/control_file.h"
#include "trace/directory.h"

namespace accelscope::cli {

class Trimmer;

inline constexpr std::uint64_t least_max_size = std::uint64_t{1} << 20U;

/// Hands out the room that `--max-size` allows, and makes more. That may take a while, so it has a
/// thread of its own, and signals still reach the program at once.
class Bound {
 public:
  /// Before the program starts. For as long as it lives, `session` is its own.
  Bound(const trace::Directory& directory, trace::ControlFile& control, trace::Session& session,
        std::mutex& samples);
  Bound(const Bound&) = delete;
  Bound& operator=(const Bound&) = delete;
  Bound(Bound&&) = delete;
  Bound& operator=(Bound&&) = delete;
  ~Bound();

  /// After the program has been forked.
  void start(std::int32_t command_pid);

 private:
  void keep();
  Result<> make_room();

  trace::ControlFile& control_;
  const trace::Session& session_;
  std::unique_ptr<Trimmer> trimmer_;
  std::atomic<bool> closing_{false};
  std::thread thread_;
};

/// What recording leaves free for the program, on the disk that has `directory`.
std::uint64_t bytes_to_spare(const Path& directory);

}  // namespace accelscope::cli
