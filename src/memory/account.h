#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "memory/summary.h"

namespace accelscope::memory {

enum class Verdict : std::uint8_t { peak, growth, fragmentation, unexplained };

constexpr std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"peak", "growth", "fragmentation", "unexplained"};
  return names.at(static_cast<std::size_t>(verdict));
}

/// What one pool held when memory ran out, by the user's lines, and why that was too much.
struct Account {
  struct Block {
    std::uint64_t bytes = 0;
    Origin origin;
  };

  /// Blocks that keep the free bytes of their segments from going back to the device.
  struct Pin {
    Line line;
    std::uint64_t pinned_bytes = 0;
  };

  Verdict verdict = Verdict::peak;
  std::string reason;
  std::string advice;
  std::string pool;
  std::uint64_t time = 0;
  Usage live;
  std::optional<std::uint64_t> reserved;
  std::optional<std::uint64_t> largest_gap;
  std::optional<std::uint64_t> total;        ///< Of the device, or what the process may use.
  std::optional<std::uint64_t> unexplained;  ///< In use, but in no block of this process.
  MakeUp make_up;
  std::vector<Line> lines;  ///< The largest few, as are the pins.
  std::vector<Block> largest;
  std::vector<Block> newest;
  std::vector<Pin> pins;

  [[nodiscard]] std::uint64_t slack() const {
    return reserved > live.bytes ? *reserved - live.bytes : 0;
  }
};

}  // namespace accelscope::memory
