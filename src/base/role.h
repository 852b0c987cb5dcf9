#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace accelscope {

/// What a block is for. The numbers are stored in traces.
enum class Role : std::uint8_t {
  other = 0,
  weights = 1,
  buffers = 2,
  gradients = 3,
  optimizer_state = 4,
  activations = 5,
  kv_cache = 6,
  temporaries = 7,
  communication = 8,
  vendor_modules = 9,
  pool_slack = 10,
};

inline constexpr std::array<std::string_view, 11> role_names{
    "other",    "weights",     "buffers",       "gradients",      "optimizer state", "activations",
    "KV cache", "temporaries", "communication", "vendor modules", "pool slack"};

constexpr std::string_view name_of(Role role) {
  return role_names.at(static_cast<std::size_t>(role));
}

}  // namespace accelscope
