#pragma once

// How launchers tell a process its place in a job: by whole numbers in its environment. These are
// the only variables that a trace holds.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace accelscope::trace {

struct ProcessInfo;

/// The names of its variables. Those that it does not have are empty.
struct Launcher {
  std::string_view name;
  std::string_view rank;
  std::string_view world_size;
  std::string_view local_rank;
  std::string_view mark;  ///< Tells it from another that uses the same names.

  [[nodiscard]] constexpr std::array<std::string_view, 4> variables() const {
    return {rank, world_size, local_rank, mark};
  }
};

/// Innermost first: under `srun torchrun`, Slurm numbers the nodes and torchrun the ranks.
inline constexpr std::array<Launcher, 8> launchers{{
    {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "TORCHELASTIC_RESTART_COUNT"},
    {"ray", "RANK", "WORLD_SIZE", "LOCAL_RANK", "RAY_RAYLET_PID"},
    {"ray", "", "", "", "RAY_RAYLET_PID"},
    {"environment", "RANK", "WORLD_SIZE", "LOCAL_RANK", ""},
    {"mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", ""},
    {"mpi", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALRANKID"},
    // A batch script has SLURM_PROCID and SLURM_NTASKS too, but is no task of a step.
    {"slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""},
    {"mpi", "PMI_RANK", "PMI_SIZE", "", ""},
}};

inline constexpr std::int32_t max_world_size = 1 << 20;

constexpr bool is_launcher_variable(std::string_view name) {
  const auto has_it = [&](const Launcher& launcher) {
    return std::ranges::count(launcher.variables(), name) != 0;
  };
  return !name.empty() && std::ranges::any_of(launchers, has_it);
}

/// Nothing unless `text` is one to nine digits.
constexpr std::optional<std::int32_t> launcher_number(std::string_view text) {
  if (text.empty() || text.size() > 9) return std::nullopt;
  std::int32_t number = 0;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return std::nullopt;
    number = (number * 10) + (digit - '0');
  }
  return number;
}

using LauncherVariables = std::map<std::string, std::int32_t, std::less<>>;

/// Sets the launcher, ranks and world size of `process` by the innermost launcher that gave them.
void set_rank(ProcessInfo& process, const LauncherVariables& variables);

}  // namespace accelscope::trace
