#pragma once

#include <cstdint>

#include "base/ids.h"

namespace accelscope::formats::memscope {

enum class Action : std::uint8_t {
  allocate,
  free,
  operator_begin,
  operator_end,
  launch,  ///< On the stream `address`.
  mark,
  range_begin,
  range_end,  ///< Of the range numbered `address`.
  step,
  start,  ///< Of collection. Like a snapshot, it may say how full the device is.
  stop,
  finalize,
  snapshot,  ///< `size` of the device's `address` bytes are in use.
  out_of_memory,
};

/// One row, parsed. Its ids refer to the catalog and the pools of its process.
struct Record {
  static constexpr std::uint64_t unknown = UINT64_MAX;

  std::uint64_t id = 0;
  std::uint64_t time = 0;
  Address address = 0;
  std::uint64_t size = 0;
  std::uint64_t reserved = unknown;
  std::uint32_t allocation_id = 0;
  std::uint32_t process = 0;  ///< Its index in the dump, not its pid.
  std::uint32_t thread = 0;
  PoolId pool = PoolId::none;  ///< None if the row names no device.
  StackId stack = StackId::none;
  StringId name = StringId::none;
  StringId owner = StringId::none;
  StringId pages = StringId::none;
  Action action{};
  bool is_handle = false;
  /// It happened while collection was stopped, or it is a free that msMemScope made up.
  bool is_shadow = false;
};

}  // namespace accelscope::formats::memscope
