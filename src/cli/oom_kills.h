#pragma once

// A process that the kernel kills for memory ends like any other that gets SIGKILL. Only a counter
// tells, and it does not say who it was.

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "base/file.h"
#include "memory/summary.h"
#include "trace/session.h"

namespace accelscope::cli {

/// Watches the counter of the cgroup, or else that of the system, while the program runs.
class OomKills {
 public:
  OomKills();

  /// Cheap to call often.
  void poll();
  void note_end(std::int32_t pid);
  void add_to(trace::Session& session) const;

 private:
  using Clock = std::chrono::steady_clock;

  void read();

  Path counter_;
  std::optional<std::uint64_t> first_;
  std::uint64_t kills_ = 0;
  Clock::time_point read_at_;
  Clock::time_point rose_at_;
  std::vector<std::int32_t> suspects_;
};

/// Makes an `out-of-memory` finding of each kill that the evidence lays on the kernel, and drops
/// the accounts of processes that are known to have ended otherwise.
void settle_kills(const trace::Session& session, std::span<memory::ProcessSummary> processes);

}  // namespace accelscope::cli
