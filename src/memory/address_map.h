#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "base/ids.h"

namespace accelscope::memory {

/// A hash table of entries that have an `address`, which may be any but the very last.
///
/// It exists for `prefetch`, which library tables either lack or apply to their metadata alone.
/// With a million blocks live, waiting for memory was most of a report's time.
template <class Entry>
class AddressMap {
 public:
  [[nodiscard]] const Entry* find(Address address) const {
    for (std::size_t slot = home(address);; slot = (slot + 1) & mask_) {
      if (slots_[slot].address == address && address != vacant) return &slots_[slot];
      if (slots_[slot].address == vacant) return nullptr;
    }
  }

  [[nodiscard]] Entry* find(Address address) {
    return const_cast<Entry*>(std::as_const(*this).find(address));
  }

  void prefetch(Address address) const {
    const char* start = reinterpret_cast<const char*>(&slots_[home(address)]);
    __builtin_prefetch(start);
    __builtin_prefetch(start + 64);
  }

  /// `address` must be absent. Like `erase`, it may move every other entry.
  Entry& insert(Address address) {
    if (is_full()) grow();
    ++size_;
    return place(Entry{address});
  }

  void erase(const Entry& entry) {
    auto hole = static_cast<std::size_t>(&entry - slots_.data());
    for (std::size_t slot = (hole + 1) & mask_; slots_[slot].address != vacant;
         slot = (slot + 1) & mask_) {
      // An entry moves back unless that would put it before its home.
      if (((slot - home(slots_[slot].address)) & mask_) >= ((slot - hole) & mask_)) {
        slots_[std::exchange(hole, slot)] = slots_[slot];
      }
    }
    slots_[hole].address = vacant;
    --size_;
  }

  /// Whether one more entry would make it grow.
  [[nodiscard]] bool is_full() const {
    // A small table is kept sparse, since each collision is a mispredicted branch.
    return size_ >= slots_.size() / 8 * (mask_ < 8192 ? 1 : 5);
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  static constexpr Address vacant = ~Address{0};

 private:
  [[nodiscard]] std::size_t home(Address address) const {
    return ((address ^ address >> 29U) * 0x9e37'79b9'7f4a'7c15U) >> shift_;
  }

  Entry& place(const Entry& entry) {
    std::size_t slot = home(entry.address);
    while (slots_[slot].address != vacant) slot = (slot + 1) & mask_;
    return slots_[slot] = entry;
  }

  void grow() {
    const std::vector<Entry> old = std::exchange(slots_, {});
    slots_.reserve(2 * old.size());
    // Random access to a large table otherwise misses the TLB nearly every time.
    constexpr std::uintptr_t huge_page = std::uintptr_t{2} << 20U;
    const auto begin =
        (reinterpret_cast<std::uintptr_t>(slots_.data()) + huge_page - 1) & -huge_page;
    const auto end =
        reinterpret_cast<std::uintptr_t>(slots_.data() + slots_.capacity()) & -huge_page;
    if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
    slots_.resize(2 * old.size(), Entry{vacant});
    mask_ = slots_.size() - 1;
    --shift_;
    for (const Entry& entry : old) {
      if (entry.address != vacant) place(entry);
    }
  }

  std::vector<Entry> slots_ = std::vector(16, Entry{vacant});
  std::size_t mask_ = 15;
  unsigned shift_ = 60;
  std::size_t size_ = 0;
};

}  // namespace accelscope::memory
