#pragma once

// msMemScope's names for pools and owners, and ours.

#include <array>
#include <cstdint>
#include <string_view>

#include "base/ascend_modules.h"

namespace accelscope::formats::memscope {

inline constexpr std::string_view driver_pool = "ascend";
inline constexpr std::string_view pinned_pool = "ascend.pinned";
inline constexpr std::string_view torch_pool = "torch.npu";
inline constexpr std::string_view workspace_pool = "ptaWorkspace";

struct PoolType {
  std::string_view type;  ///< In the column Event Type.
  std::string_view pool;
};

/// Those that lie inside the driver's blocks.
inline constexpr std::array<PoolType, 4> caching_types{{{"PTA", torch_pool},
                                                        {"PTA_WORKSPACE", workspace_pool},
                                                        {"ATB", "atb"},
                                                        {"MINDSPORE", "mindsporeMemPool"}}};

/// A driver block's owner is this, then the module that asked for it.
inline constexpr std::string_view driver_owner_root = "CANN@";
inline constexpr std::string_view application_owner = "APP";
inline constexpr std::string_view unknown_owner = "UNKNOWN";
/// Stands in for the application where a recorded stack showed that a library made the call.
inline constexpr std::string_view library_owner = "library";

inline constexpr std::string_view step_range = "step start";
inline constexpr std::string_view range_end_lead = "Range end from id ";

constexpr std::string_view module_name(std::uint64_t id) {
  return id < ascend_modules.size() ? ascend_modules.at(id) : unknown_owner;
}

}  // namespace accelscope::formats::memscope
