#pragma once

#include <map>
#include <string>
#include <string_view>

#include "trace/process.h"

namespace accelscope::formats::memscope {

/// Where a pool's rows go. MindStudio Insight knows six types of pool, and draws one chart for each
/// type and device, so other pools borrow a type and carry their real name in Attr.
struct Lane {
  std::string_view type;
  std::string device;
  std::string identity;  ///< The attributes that name a borrower, each after a comma.

  [[nodiscard]] bool is_host() const { return type == "HOST_PINNED"; }
  [[nodiscard]] bool is_caching() const { return type != "HAL" && !is_host(); }
};

/// No two pools of a process share a lane while another is free.
std::map<PoolId, Lane> assign_lanes(const trace::ProcessInfo& process);

}  // namespace accelscope::formats::memscope
