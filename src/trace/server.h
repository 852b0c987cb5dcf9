#pragma once

#include <algorithm>
#include <string>

#include "trace/process.h"

namespace accelscope::trace {

/// The name of the server that the process is part of. Empty if it is of none.
inline std::string server_of(const ProcessInfo& process) {
  const auto found =
      std::ranges::find_first_of(process.components, server_components, {}, &Component::name);
  return found == process.components.end() ? "" : found->name;
}

}  // namespace accelscope::trace
