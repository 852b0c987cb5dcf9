#pragma once

// Questions about a program that is about to be started. The recorder asks them between fork and
// exec, so nothing here allocates.

#include <array>
#include <climits>
#include <cstdint>
#include <string_view>

namespace accelscope {

/// What keeps the recorder out of a program. The numbers are stored in traces.
enum class Obstacle : std::uint8_t {
  none = 0,
  static_binary = 1,
  set_user_id = 2,
  other_architecture = 3,
  preload_dropped = 4,
};

std::string_view explain(Obstacle obstacle);

using PathBuffer = std::array<char, PATH_MAX>;

/// The file that `execvp(name)` would run, or null. The result is `name` or lies in `buffer`.
const char* find_in_path(const char* name, PathBuffer& buffer);

Obstacle obstacle_in(const char* path);

}  // namespace accelscope
