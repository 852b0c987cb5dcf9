#pragma once

// The headers' types under this folder's names, and what all its parts share.

#include <accelscope/operands.h>

#include <array>
#include <cstddef>
#include <string_view>

#include "kernel/abi.h"

namespace accelscope::kernel::ascendc {

using namespace __accelscope::ascend;

inline constexpr std::array<std::string_view, 8> pipe_names{"S",    "V",    "M",   "MTE1",
                                                            "MTE2", "MTE3", "ALL", "FIX"};

constexpr std::size_t index_of(Pipe pipe) { return static_cast<std::size_t>(pipe); }
constexpr std::string_view name_of(Pipe pipe) { return pipe_names.at(index_of(pipe)); }

/// An instruction, and the pipe that runs it.
struct Actor {
  Site& site;
  Pipe pipe;
};

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace accelscope::kernel::ascendc
