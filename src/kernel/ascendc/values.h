#pragma once

// What an instruction has read or is about to write.

#include <cstdint>
#include <vector>

#include "kernel/ascendc/numbers.h"

namespace accelscope::kernel::ascendc {

/// The first read of unwritten memory that a byte goes back to.
enum class Origin : std::uint8_t { none };

/// Elements side by side, whatever their strides were.
struct Values {
  Bytes bytes;
  std::vector<Origin> origins;  ///< One for each byte, or empty if all would be `none`.

  void blame(std::uint64_t offset, std::uint64_t count, Origin origin);
  /// The first that those bytes have.
  [[nodiscard]] Origin origin_in(std::uint64_t offset, std::uint64_t count) const;
  /// Each of its `elements` was computed from the one at the same place in `source`.
  void inherit(const Values& source, std::uint64_t elements);
  void append(const Values& source, std::uint64_t offset, std::uint64_t count);
};

/// Where values lie, in their order, from an operand's start.
class Footprint {
 public:
  struct Piece {
    std::int64_t offset;
    std::uint64_t bytes;
  };

  Footprint() = default;
  Footprint(std::uint64_t offset, std::uint64_t bytes) { add(offset, bytes); }

  void add(std::uint64_t offset, std::uint64_t bytes);

  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  std::vector<Piece> pieces_;
  std::uint64_t bytes_ = 0;
};

}  // namespace accelscope::kernel::ascendc
