#include "cli/host.h"

#include <sched.h>
#include <sys/timex.h>
#include <unistd.h>

#include <algorithm>
#include <array>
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

}  // namespace accelscope::cli
