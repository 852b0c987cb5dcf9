#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/executable.h"
#include "trace/raw_format.h"

namespace accelscope::trace {

/// What `run` knows about the trace as a whole. It leaves out the command's arguments and
/// environment, which may hold secrets.
struct Session {
  std::string writer;  ///< The accelscope release.
  std::string program;
  std::string working_directory;
  std::string host_name;
  std::uint64_t start_unix_ns = 0;
  HostMode host = HostMode::large;
  std::optional<std::uint64_t> memory_limit;  ///< The cgroup's.
  std::optional<std::uint64_t> machine_memory;
  std::vector<std::string> own_paths;
  std::int32_t run_pid = 0;  ///< The parent of the command's process.
  Obstacle obstacle = Obstacle::none;
  std::optional<std::int32_t> exit_status;
  std::optional<std::int32_t> signal;
  /// How many processes the kernel killed for memory meanwhile, ours or not. Nothing if unknown.
  std::optional<std::uint64_t> oom_kills;
  std::vector<std::int32_t> oom_suspects;  ///< The pids that ended just after such a kill.
  /// The process images known to have been packed, so that a missing file is noticed.
  std::vector<std::string> images;
  /// How far off the host's wall clock may be. Nothing if it is not synchronised.
  std::optional<std::uint64_t> clock_error_ns;
  std::optional<std::uint64_t> max_size;
  /// What it took to keep the ledger exact, if that was more.
  std::optional<std::uint64_t> needed_size;
  /// Up to this time, some process's events are no longer there.
  std::optional<std::uint64_t> trimmed_until;
  /// Images that were removed whole, and when the last of them ended.
  std::uint64_t dropped_images = 0;
  std::uint64_t dropped_images_until = 0;

  bool operator==(const Session&) const = default;
};

}  // namespace accelscope::trace
