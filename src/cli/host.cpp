#include "cli/host.h"

#include <sched.h>
#include <sys/timex.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <thread>

namespace accelscope::cli {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::size_t usable_cores() {
  cpu_set_t allowed{};
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
  return std::max(std::thread::hardware_concurrency(), 1U);
}

std::optional<std::uint64_t> clock_error() {
  timex clock{};
  const int state = adjtimex(&clock);
  if (state < 0 || state == TIME_ERROR || clock.maxerror < 0) return std::nullopt;
  return static_cast<std::uint64_t>(clock.maxerror) * 1000;
}

std::vector<MemoryCgroup> memory_cgroups() {
  std::vector<MemoryCgroup> all;
  std::istringstream lines(read_file("/proc/self/cgroup").value_or(""));
  for (std::string line; std::getline(lines, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    all.push_back({unified, unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory",
                   line.substr(line.find(':', line.find(':') + 1) + 1)});
  }
  return all;
}

}  // namespace accelscope::cli
