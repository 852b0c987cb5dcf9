#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace accelscope::check::access {

/// The bytes of a buffer that a strided tensor covers. If its dimensions overlap, as a sliding
/// window's do, it covers everything between its first and last byte.
class View {
 public:
  struct Dimension {
    std::uint64_t count;
    std::uint64_t stride;  ///< In bytes.
  };

  View(std::uint64_t offset, std::uint64_t element_bytes, std::vector<Dimension> dimensions);

  [[nodiscard]] bool covers(std::uint64_t offset, std::uint64_t bytes) const {
    if (offset < begin_ || offset + bytes > end_) return false;
    return dimensions_.empty() || covers_strided(offset - begin_, bytes);
  }

  /// Calls `visit(offset, bytes)` for each unbroken stretch.
  void for_each_stretch(const std::function<void(std::uint64_t, std::uint64_t)>& visit) const;

  [[nodiscard]] std::uint64_t begin() const { return begin_; }
  [[nodiscard]] std::uint64_t end() const { return end_; }

 private:
  [[nodiscard]] bool covers_strided(std::uint64_t offset, std::uint64_t bytes) const;

  std::uint64_t begin_;
  std::uint64_t end_;
  std::uint64_t stretch_bytes_;
  std::vector<Dimension> dimensions_;  ///< Those that leave gaps, the widest stride first.
};

}  // namespace accelscope::check::access
