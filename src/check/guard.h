#pragma once

// One block with a guard zone on each side. The zones hold a known pattern, and a change in it
// after a launch is a write of that kernel's.

#include <array>
#include <span>
#include <vector>

#include "check/buffer_faults.h"

namespace accelscope::check {

/// Reads and writes a device's memory. `base` is an allocation's address, or its handle.
class DeviceBytes {
 public:
  DeviceBytes() = default;
  DeviceBytes(const DeviceBytes&) = delete;
  DeviceBytes& operator=(const DeviceBytes&) = delete;
  DeviceBytes(DeviceBytes&&) = delete;
  DeviceBytes& operator=(DeviceBytes&&) = delete;
  virtual ~DeviceBytes() = default;

  virtual bool read(std::uint64_t base, std::uint64_t offset, std::span<std::byte> to) = 0;
  virtual bool write(std::uint64_t base, std::uint64_t offset, std::span<const std::byte> from) = 0;
};

/// The allocation at `base` is `front`, then the program's `bytes`, then `back`.
struct Layout {
  std::uint64_t base = 0;
  std::uint64_t front = 0;
  std::uint64_t bytes = 0;
  std::uint64_t back = 0;

  [[nodiscard]] Range block() const { return {base + front, bytes}; }
  [[nodiscard]] Range whole() const { return {base, front + bytes + back}; }
};

/// What must not be held back for ever: freed blocks, of one context.
inline constexpr std::uint64_t quarantine_bytes = std::uint64_t{256} << 20U;
inline constexpr std::size_t quarantine_blocks = 1024;

constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

struct Damage {
  enum class Zone : std::uint8_t { before, freed, after };

  BufferFacts buffer;
  Zone zone = Zone::after;
  Range watched;  ///< By offset in the allocation, as is the next.
  Range changed;  ///< From the first byte that changed to the last.
  Layout layout;
};

class Guard {
 public:
  /// `serial` picks the pattern.
  Guard(Layout layout, std::uint64_t serial);

  [[nodiscard]] const Layout& layout() const { return layout_; }

  /// Writes the pattern to the zones that lack it, and to the first `poison_bytes` of the block.
  bool arm(DeviceBytes& device, std::uint64_t poison_bytes = 0);
  void disarm();

  /// Appends what has changed, and mends it. False if the device could not be read.
  bool verify(DeviceBytes& device, std::vector<Damage>& found);

  BufferFacts buffer;

 private:
  [[nodiscard]] std::vector<std::byte> pattern_for(Range offsets) const;
  bool paint(DeviceBytes& device, Range offsets) const;

  Layout layout_;
  std::array<std::byte, 4> pattern_;
  bool armed_ = false;
  std::uint64_t poisoned_ = 0;
};

/// A long overflow runs through its neighbours' zones too. This keeps the damage where it began.
std::vector<Damage> without_trampled(std::vector<Damage> found);

/// `deed` names the writer.
Fault fault_of(const Damage& damage, const Deed& deed);
Fault fault_of(const Damage& damage, const Launch& launch);

}  // namespace accelscope::check
