#pragma once

#include <cstdint>
#include <list>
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
  Sampler(const trace::Directory& directory, const trace::ControlFile& control)
      : directory_(directory), control_(control) {}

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
  const trace::ControlFile& control_;
  std::set<std::string> seen_;
  std::list<Watched> watched_;
  OomKills oom_kills_;
};

/// The lowest memory limit of this process's cgroup and those above it.
std::optional<std::uint64_t> cgroup_memory_limit();

}  // namespace accelscope::cli
