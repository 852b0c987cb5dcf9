#pragma once

#include <atomic>
#include <cstdint>

#include "record/system.h"

namespace accelscope::record {

/// A cache that any thread reads without a lock, and that one thread at a time adds to.
///
/// It grows to 2^MaxBits slots and then starts again empty, so its memory is bounded and a caller
/// must be able to work a value out again. An outgrown table gives its memory back but stays
/// mapped: a reader that is still in it sees zeros, which is a miss. All zeros is an empty map.
template <class Value, unsigned MaxBits>
class SharedMap {
 public:
  /// `key` is never 0. After a miss, `value` means nothing.
  [[nodiscard, gnu::always_inline]] bool find(std::uint64_t key, std::uint32_t tag,
                                              Value& value) const {
    const Table table{table_.load(std::memory_order_acquire)};
    if (table.word == 0) return false;
    for (std::size_t slot = table.home(key, tag);; slot = (slot + 1) & table.mask()) {
      const Entry& entry = table.entries()[slot];
      const std::uint64_t found = entry.key.load(std::memory_order_acquire);
      if (found == 0) return false;
      if (found != key || entry.tag != tag) continue;
      value = entry.value;
      std::atomic_thread_fence(std::memory_order_acquire);
      return entry.key.load(std::memory_order_relaxed) == key;
    }
  }

  /// The caller holds the lock that guards this map's writes.
  void insert(std::uint64_t key, std::uint32_t tag, const Value& value) {
    const Table table{table_.load(std::memory_order_relaxed)};
    if ((table.word == 0 || used_ >= table.mask() / 8 * 5) && !replace(table)) return;
    place(Table{table_.load(std::memory_order_relaxed)}, key, tag, value);
  }

 private:
  static constexpr unsigned first_bits = 8;

  struct Entry {
    std::atomic<std::uint64_t> key;  ///< Stored last.
    std::uint32_t tag;
    Value value;
  };

  /// The address of the entries, with the size's logarithm in its low bits: one atomic word.
  struct Table {
    std::uintptr_t word;

    [[nodiscard]] unsigned bits() const { return word & 63U; }
    [[nodiscard]] std::size_t mask() const { return (std::size_t{1} << bits()) - 1; }
    [[nodiscard]] Entry* entries() const { return reinterpret_cast<Entry*>(word - bits()); }
    [[nodiscard]] std::size_t home(std::uint64_t key, std::uint32_t tag) const {
      return (key * 0x9e37'79b9'7f4a'7c15U + tag * 0xc2b2'ae3d'27d4'eb4fU) >> (64 - bits());
    }
  };

  void place(Table table, std::uint64_t key, std::uint32_t tag, const Value& value) {
    std::size_t slot = table.home(key, tag);
    while (table.entries()[slot].key.load(std::memory_order_relaxed) != 0) {
      slot = (slot + 1) & table.mask();
    }
    Entry& entry = table.entries()[slot];
    entry.tag = tag;
    entry.value = value;
    entry.key.store(key, std::memory_order_release);
    ++used_;
  }

  bool replace(Table old) {
    const unsigned bits = old.word == 0 ? first_bits : std::min(old.bits() + 1, MaxBits);
    void* pages = map_process_pages(sizeof(Entry) << bits);
    if (pages == nullptr) return false;
    const Table table{address_of(pages) | bits};
    used_ = 0;
    for (std::size_t slot = 0; old.word != 0 && bits > old.bits() && slot <= old.mask(); ++slot) {
      const Entry& entry = old.entries()[slot];
      if (const std::uint64_t key = entry.key.load()) place(table, key, entry.tag, entry.value);
    }
    table_.store(table.word, std::memory_order_release);
    if (old.word != 0) {
      system_call(SYS_madvise, old.entries(), sizeof(Entry) << old.bits(), MADV_DONTNEED);
    }
    return true;
  }

  std::atomic<std::uintptr_t> table_{0};
  std::size_t used_ = 0;
};

}  // namespace accelscope::record
