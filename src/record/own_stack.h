#pragma once

#include <cstdint>

namespace accelscope::record {

inline constexpr std::uintptr_t smallest_page = 4096;

bool kernel_can_read(std::uintptr_t address);

/// The stack that a thread was born with. Unlike a fiber's or a signal handler's it cannot go away,
/// so an address in it may be read later. All zeros is one that has not been looked at.
class OwnStack {
 public:
  /// What lies further from the top counts as outside.
  static constexpr std::uintptr_t reach = std::uintptr_t{2} << 20U;

  /// Only for the thread itself, and its stack pointer.
  [[nodiscard]] bool contains(std::uintptr_t sp) { return sp - begin_ < end_ - begin_ || grow(sp); }

  [[nodiscard]] std::uintptr_t end() const { return end_; }

 private:
  bool grow(std::uintptr_t sp);

  std::uintptr_t begin_ = 0;
  std::uintptr_t end_ = 0;
};

}  // namespace accelscope::record
