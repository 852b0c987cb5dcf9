#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/statm.h"
#include "cli/oom_kills.h"
#include "trace/control_file.h"
#include "trace/directory.h"
#include "trace/raw_chunks.h"

namespace accelscope::cli {

/// Samples the resident size of every traced process. Doing it from outside needs no thread in the
/// program, and sees growth that no recorded call announces.
class Sampler {
 public:
  /// It holds `samples` from taking a sample until that is written.
  Sampler(const trace::Directory& directory, trace::ControlFile& control, std::mutex& samples)
      : directory_(directory), control_(control), samples_(samples) {}

  void sample();

  [[nodiscard]] const OomKills& oom_kills() const { return oom_kills_; }

 private:
  struct Watched {
    trace::RawFile file;
    ResidentSize last;
  };

  void find_new_images();
  /// False once the image has ended.
  bool sample(Watched& watched) const;

  const trace::Directory& directory_;
  trace::ControlFile& control_;
  std::mutex& samples_;
  std::set<std::string> seen_;  ///< Of those that are still there.
  std::uint64_t seen_count_ = 0;
  std::list<Watched> watched_;
  OomKills oom_kills_;
};

/// The lowest memory limit of this process's cgroup and those above it.
std::optional<std::uint64_t> cgroup_memory_limit();

}  // namespace accelscope::cli
