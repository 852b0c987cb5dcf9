#pragma once

// Containers for a search, in pages of their own: the program's heap must not see them.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "record/system.h"

namespace accelscope::python {

/// Of items that can be copied as bytes. It stops growing when there is no more memory.
template <class Item>
class ScratchList {
 public:
  ScratchList() = default;
  ScratchList(const ScratchList&) = delete;
  ScratchList& operator=(const ScratchList&) = delete;
  ScratchList(ScratchList&&) = delete;
  ScratchList& operator=(ScratchList&&) = delete;
  ~ScratchList() {
    if (items_ != nullptr) record::system_call(SYS_munmap, items_, capacity_ * sizeof(Item));
  }

  bool push(const Item& item) {
    if (size_ == capacity_ && !reserve(std::max<std::size_t>(capacity_ * 2, 1024))) return false;
    items_[size_++] = item;
    return true;
  }

  /// New items are zero.
  bool grow_to(std::size_t size) {
    if (size > capacity_ && !reserve(size)) return false;
    size_ = size;
    return true;
  }

  void swap(ScratchList& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  Item& operator[](std::size_t index) const { return items_[index]; }
  [[nodiscard]] Item* begin() const { return items_; }
  [[nodiscard]] Item* end() const { return items_ + size_; }

 private:
  bool reserve(std::size_t capacity) {
    const long pages = items_ == nullptr
                           ? reinterpret_cast<long>(record::map_pages(capacity * sizeof(Item)))
                           : record::system_call(SYS_mremap, items_, capacity_ * sizeof(Item),
                                                 capacity * sizeof(Item), MREMAP_MAYMOVE);
    if (pages <= 0) return false;
    items_ = reinterpret_cast<Item*>(pages);
    capacity_ = capacity;
    return true;
  }

  Item* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// By keys that are never 0. A value starts as zeros, and lies where it is until the next `add`.
template <class Value>
class ScratchMap {
 public:
  struct Entry {
    std::uint64_t key;
    [[no_unique_address]] Value value;
  };

  [[nodiscard]] Value* find(std::uint64_t key) const {
    if (entries_.size() == 0) return nullptr;
    Entry& entry = place_of(key);
    return entry.key == key ? &entry.value : nullptr;
  }

  /// The value and whether it is new; or null, without memory.
  std::pair<Value*, bool> add(std::uint64_t key) {
    if (used_ >= entries_.size() / 4 * 3 && !grow()) return {find(key), false};
    Entry& entry = place_of(key);
    const bool added = std::exchange(entry.key, key) == 0;
    used_ += added ? 1 : 0;
    return {&entry.value, added};
  }

  /// With empty ones, whose key is 0.
  [[nodiscard]] const ScratchList<Entry>& entries() const { return entries_; }

 private:
  [[nodiscard]] Entry& place_of(std::uint64_t key) const {
    const std::size_t mask = entries_.size() - 1;
    std::size_t slot = key * 0x9e37'79b9'7f4a'7c15U >> 32U & mask;
    while (entries_[slot].key != 0 && entries_[slot].key != key) slot = (slot + 1) & mask;
    return entries_[slot];
  }

  bool grow() {
    ScratchList<Entry> other;
    if (!other.grow_to(std::max<std::size_t>(entries_.size() * 2, 1024))) return false;
    entries_.swap(other);
    for (const Entry& entry : other) {
      if (entry.key != 0) place_of(entry.key) = entry;
    }
    return true;
  }

  ScratchList<Entry> entries_;
  std::size_t used_ = 0;
};

struct Nothing {};
using ScratchSet = ScratchMap<Nothing>;

}  // namespace accelscope::python
