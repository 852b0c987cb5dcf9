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

  /// Gives `bytes` at `offset` the state of those at `from` in `source`, which may be this.
  /// `size` is that of this buffer.
  void copy(std::uint64_t offset, const WrittenBytes& source, std::uint64_t from,
            std::uint64_t bytes, std::uint64_t size);

  // For less than 64 bytes that lie in the buffer, and in one aligned stretch of 64.
  [[nodiscard]] bool has_all(std::uint64_t offset, std::uint32_t bytes) const {
    if (is_complete()) return true;
    const auto* page = pages_.find(offset / 64 / page_words);
    return page != nullptr && (bits_of(offset, bytes) & ~(*page)[offset / 64 % page_words]) == 0;
  }
  void mark_small(std::uint64_t offset, std::uint32_t bytes) {
    if (is_complete()) return;
    auto* page = pages_.find(offset / 64 / page_words);
    if (page == nullptr) return mark(offset, bytes);
    std::uint64_t& word = (*page)[offset / 64 % page_words];
    const std::uint64_t fresh = bits_of(offset, bytes) & ~word;
    if (fresh == 0) return;
    if (fresh != bits_of(offset, bytes) || unwritten_ == bytes) return mark(offset, bytes);
    word |= fresh;
    unwritten_ -= bytes;
  }

 private:
  static constexpr std::uint64_t page_words = 64;

  static std::uint64_t bits_of(std::uint64_t offset, std::uint32_t bytes) {
    return ((std::uint64_t{1} << bytes) - 1) << (offset % 64);
  }

  PageTable<std::array<std::uint64_t, page_words>> pages_;
  std::uint64_t size_ = 0;
  std::uint64_t unwritten_ = 0;
};

}  // namespace accelscope::check::access
