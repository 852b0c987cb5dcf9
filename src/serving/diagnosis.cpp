#include "serving/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

namespace accelscope::serving {

std::string help_for(const Summary& summary, const Advice& advice) {
  if (summary.framework.empty()) return std::string(advice.general);
  return fmt::format("{}: {}", advice.general,
                     summary.framework == "vllm" ? advice.vllm : advice.sglang);
}

std::vector<Run> find_runs(const std::vector<bool>& flags, std::size_t least) {
  std::vector<Run> runs;
  for (std::size_t index = 0; index < flags.size(); ++index) {
    if (!flags[index]) continue;
    if (runs.empty() || index - runs.back().last > 3) runs.push_back({index, index, 0});
    runs.back().last = index;
    ++runs.back().flagged;
  }
  std::erase_if(runs, [&](const Run& run) {
    return run.flagged < least || 3 * run.flagged < 2 * (run.last - run.first + 1);
  });
  std::ranges::stable_sort(runs, std::greater(), &Run::flagged);
  return runs;
}

std::vector<std::string> worst_of(std::vector<Victim> victims) {
  std::ranges::stable_sort(victims, std::greater(), &Victim::harm);
  std::vector<std::string> ids;
  for (const Victim& victim : victims) {
    if (ids.size() == 10) break;
    if (std::ranges::find(ids, victim.id) == ids.end()) ids.emplace_back(victim.id);
  }
  return ids;
}

std::string format_duration(double nanoseconds) {
  const auto three_digits = [](double value, std::string_view unit) {
    const int decimals = (value < 99.95 ? 1 : 0) + (value < 9.995 ? 1 : 0);
    return fmt::format("{:.{}f} {}", value, decimals, unit);
  };
  if (nanoseconds >= 999.5e6) return three_digits(nanoseconds / 1e9, "s");
  if (nanoseconds >= 999.5e3) return three_digits(nanoseconds / 1e6, "ms");
  return three_digits(nanoseconds / 1e3, "us");
}

}  // namespace accelscope::serving
