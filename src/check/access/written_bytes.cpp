#include "check/access/written_bytes.h"

#include <algorithm>
#include <bit>

namespace accelscope::check::access {
namespace {

constexpr std::uint64_t word_bits = 64;

/// Calls `visit(word, bits)` for each word that has some of the range's bits.
void for_each_word(std::uint64_t offset, std::uint64_t bytes, auto visit) {
  while (bytes != 0) {
    const std::uint64_t shift = offset % word_bits;
    const std::uint64_t count = std::min(bytes, word_bits - shift);
    visit(offset / word_bits, (~std::uint64_t{0} >> (word_bits - count)) << shift);
    offset += count;
    bytes -= count;
  }
}

}  // namespace

void WrittenBytes::forget(std::uint64_t size) {
  pages_.clear();
  size_ = unwritten_ = size;
}

void WrittenBytes::mark(std::uint64_t offset, std::uint64_t bytes) {
  if (is_complete() || offset >= size_) return;
  bytes = std::min(bytes, size_ - offset);
  if (bytes == size_) return mark_all();
  for_each_word(offset, bytes, [&](std::uint64_t index, std::uint64_t bits) {
    std::uint64_t& word = pages_[index / page_words][index % page_words];
    unwritten_ -= std::popcount(bits & ~word);
    word |= bits;
  });
  if (is_complete()) pages_.clear();
}

void WrittenBytes::mark_all() {
  pages_.clear();
  unwritten_ = 0;
}

std::uint64_t WrittenBytes::count_unwritten(std::uint64_t offset, std::uint64_t bytes) const {
  if (is_complete() || offset >= size_) return 0;
  std::uint64_t count = 0;
  for_each_word(offset, std::min(bytes, size_ - offset),
                [&](std::uint64_t index, std::uint64_t bits) {
                  const auto* page = pages_.find(index / page_words);
                  if (page != nullptr) bits &= ~(*page)[index % page_words];
                  if (bits != 0) count += std::popcount(bits);
                });
  return count;
}

WrittenBytes WrittenBytes::clone() const {
  WrittenBytes copy;
  copy.pages_ = pages_.clone();
  copy.size_ = size_;
  copy.unwritten_ = unwritten_;
  return copy;
}

}  // namespace accelscope::check::access
