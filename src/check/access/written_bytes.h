#pragma once

#include <array>
#include <cstdint>

#include "check/access/page_table.h"

namespace accelscope::check::access {

/// Which bytes of a buffer hold a value: a bit for each, and nothing once all of them do.
class WrittenBytes {
 public:
  /// All of them, until `forget` is called.
  WrittenBytes() = default;

  /// Leaves all `size` bytes of the buffer unwritten.
  void forget(std::uint64_t size);
  void mark(std::uint64_t offset, std::uint64_t bytes);
  void mark_all();

  [[nodiscard]] bool is_complete() const { return unwritten_ == 0; }
  [[nodiscard]] std::uint64_t count_unwritten(std::uint64_t offset, std::uint64_t bytes) const;
  [[nodiscard]] WrittenBytes clone() const;

 private:
  static constexpr std::uint64_t page_words = 64;

  PageTable<std::array<std::uint64_t, page_words>> pages_;
  std::uint64_t size_ = 0;
  std::uint64_t unwritten_ = 0;
};

}  // namespace accelscope::check::access
