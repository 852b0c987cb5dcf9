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

void WrittenBytes::copy(std::uint64_t offset, const WrittenBytes& source, std::uint64_t from,
                        std::uint64_t bytes, std::uint64_t size) {
  if (source.count_unwritten(from, bytes) == 0) return mark(offset, bytes);
  std::vector<std::uint64_t> words;
  std::uint64_t next = from;
  const auto word_at = [&](std::uint64_t index) {
    const auto* page = source.pages_.find(index / page_words);
    return page != nullptr ? (*page)[index % page_words] : 0;
  };
  for_each_word(offset, bytes, [&](std::uint64_t, std::uint64_t bits) {
    const std::uint64_t shift = next % word_bits;
    std::uint64_t taken = word_at(next / word_bits) >> shift;
    if (shift != 0) taken |= word_at((next / word_bits) + 1) << (word_bits - shift);
    words.push_back((taken << std::countr_zero(bits)) & bits);
    next += std::popcount(bits);
  });
  if (is_complete()) {
    size_ = size;
    for_each_word(0, size, [&](std::uint64_t index, std::uint64_t bits) {
      pages_[index / page_words][index % page_words] = bits;
    });
  }
  auto taken = words.begin();
  for_each_word(offset, bytes, [&](std::uint64_t index, std::uint64_t bits) {
    std::uint64_t& word = pages_[index / page_words][index % page_words];
    unwritten_ = unwritten_ + std::popcount(word & bits) - std::popcount(*taken);
    word = (word & ~bits) | *taken++;
  });
}

WrittenBytes WrittenBytes::clone() const {
  WrittenBytes copy;
  copy.pages_ = pages_.clone();
  copy.size_ = size_;
  copy.unwritten_ = unwritten_;
  return copy;
}

}  // namespace accelscope::check::access
