#include "formats/labels.h"

#include <fmt/core.h>

#include "base/text.h"

namespace accelscope::formats {

std::string process_label(const trace::ProcessInfo& process) {
  std::string details;
  if (process.pid != 0) details += fmt::format(", pid {}", process.pid);
  // One launcher may start another, and each numbers its own ranks.
  if (process.rank) details += fmt::format(", {} rank {}", process.launcher, *process.rank);
  if (!process.host_name.empty()) details += ", on " + process.host_name;
  return valid_utf8(details.empty() ? process.name
                                    : fmt::format("{} ({})", process.name, details.substr(2)));
}

std::string pool_label(const trace::PoolInfo& pool) {
  return valid_utf8(pool.device != 0 ? fmt::format("{}:{}", pool.name, pool.device) : pool.name);
}

}  // namespace accelscope::formats
