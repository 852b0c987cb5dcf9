#pragma once

#include <cstdint>

namespace accelscope {

/// An address in the traced process or on one of its devices. Never dereferenced by an analysis.
using Address = std::uint64_t;

// Rows of one process's catalog. Row 0 of each table means "nothing".
enum class StringId : std::uint32_t { none };
enum class FrameId : std::uint32_t { none };
enum class StackId : std::uint32_t { none };
enum class PoolId : std::uint32_t { none };

template <class Id>
constexpr std::uint32_t row(Id id) {
  return static_cast<std::uint32_t>(id);
}

}  // namespace accelscope
