#include "trace/launchers.h"

#include "trace/process.h"

namespace accelscope::trace {

void set_rank(ProcessInfo& process, const LauncherVariables& variables) {
  const auto value_of = [&](std::string_view name) {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  };
  for (const Launcher& launcher : launchers) {
    if (!launcher.mark.empty() && !value_of(launcher.mark)) continue;
    if (!launcher.rank.empty()) {
      const auto rank = value_of(launcher.rank);
      const auto size = value_of(launcher.world_size);
      if (!rank || !size || *rank < 0 || *rank >= *size || *size > max_world_size) continue;
      process.rank = rank;
      process.world_size = size;
      process.local_rank = value_of(launcher.local_rank);
    }
    process.launcher = launcher.name;
    return;
  }
}

}  // namespace accelscope::trace
