#include "formats/memscope/lanes.h"

#include <algorithm>
#include <set>

#include "formats/memscope/values.h"
#include "formats/memscope/vocabulary.h"

namespace accelscope::formats::memscope {
namespace {

/// Empty for a pool that has no counterpart.
std::string_view closest_type(const trace::PoolInfo& pool) {
  if (pool.is_device_memory()) return "HAL";
  if (pool.is_drivers() || pool.name == "host") return "HOST_PINNED";
  if (pool.name.starts_with("torch.")) return "PTA";
  const auto* caching = std::ranges::find(caching_types, pool.name, &PoolType::pool);
  return caching == caching_types.end() ? "" : caching->type;
}

std::string identity_of(const trace::PoolInfo& pool) {
  const bool is_caching = std::ranges::count(caching_types, pool.name, &PoolType::pool) != 0;
  if (pool.is_drivers() ? pool.family == driver_pool : is_caching) return "";
  std::string identity = ",pool:" + escape_attribute(pool.name);
  if (!pool.parent.empty()) identity += ",parent:" + escape_attribute(pool.parent);
  return identity;
}

}  // namespace

std::map<PoolId, Lane> assign_lanes(const trace::ProcessInfo& process) {
  std::map<PoolId, Lane> lanes;
  std::set<std::pair<std::string_view, std::string>> taken;
  for (const trace::PoolInfo& pool : process.pools) {
    Lane& lane = lanes[pool.id] = {.type = closest_type(pool), .identity = identity_of(pool)};
    lane.device = pool.host_memory || lane.is_host() ? "cpu" : std::to_string(pool.device);
    taken.emplace(lane.type, lane.device);
  }
  for (auto& [pool, lane] : lanes) {
    if (!lane.type.empty()) continue;
    for (const PoolType& caching : caching_types) {
      lane.type = caching.type;
      if (taken.emplace(lane.type, lane.device).second) break;
    }
  }
  return lanes;
}

}  // namespace accelscope::formats::memscope
