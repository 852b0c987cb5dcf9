#pragma once

#include <cstdint>

namespace accelscope::memory {

struct Usage {
  std::uint64_t blocks = 0;
  std::uint64_t bytes = 0;

  Usage& operator+=(const Usage& other) {
    blocks += other.blocks;
    bytes += other.bytes;
    return *this;
  }

  Usage& operator-=(const Usage& other) {
    blocks -= other.blocks;
    bytes -= other.bytes;
    return *this;
  }

  bool operator==(const Usage&) const = default;
};

/// A usage that also knows what it was at the pool's last peak. Copying every tally at each new
/// peak would be quadratic while memory grows, so it saves its usage when it first changes after
/// one.
struct Tally {
  Usage live;
  Usage saved;
  std::uint64_t saved_for_peak = 0;

  /// True if this is the first change since that peak.
  bool save(std::uint64_t peak_number) {
    if (saved_for_peak == peak_number) return false;
    saved = live;
    saved_for_peak = peak_number;
    return true;
  }

  [[nodiscard]] const Usage& at_peak(std::uint64_t peak_number) const {
    return saved_for_peak == peak_number ? saved : live;
  }
};

/// One pool during one step.
struct StepUsage {
  std::uint64_t step = 0;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;
  std::uint64_t end_bytes = 0;

  /// The part of the maximum that came and went.
  [[nodiscard]] double fluctuation() const {
    return max_bytes == 0
               ? 0
               : static_cast<double>(max_bytes - min_bytes) / static_cast<double>(max_bytes);
  }
};

struct PoolTotals {
  std::uint64_t allocations = 0;
  std::uint64_t frees = 0;
  Usage live;
};

/// What a pool holds of its parent, whether or not it has handed it out.
struct Reserve {
  std::uint64_t bytes = 0;
  std::uint64_t peak_bytes = 0;
};

/// The oldest part of a process's events, which a checkpoint stands in for.
struct Trimmed {
  std::uint64_t events = 0;
  std::uint64_t time = 0;
  std::uint64_t steps = 0;  ///< Those that lay in it, wholly or in part.
};

/// One sample of a device's memory, and what the ledger held of it at that instant.
struct DeviceAccount {
  std::uint64_t time = 0;
  std::uint64_t used = 0;  ///< By every process.
  std::uint64_t total = 0;
  std::uint64_t recorded = 0;

  [[nodiscard]] std::uint64_t unexplained() const { return used > recorded ? used - recorded : 0; }
};

/// One sample of a process's resident size, and what the ledger held at that instant.
struct ResidentAccount {
  std::uint64_t time = 0;
  std::uint64_t total = 0;
  std::uint64_t file_backed = 0;
  std::uint64_t recorded = 0;

  /// A lower bound, since a recorded block is resident only where it has been touched.
  [[nodiscard]] std::uint64_t unexplained() const {
    return total > file_backed + recorded ? total - file_backed - recorded : 0;
  }
};

}  // namespace accelscope::memory
