#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "record/system.h"
#include "trace/raw_format.h"

namespace accelscope::host {

/// Knows which addresses are, or last were, large blocks, so that only their frees are recorded.
///
/// No two live large blocks start in the same 64 KiB of address space, so one small cell for each
/// is exact and needs no lock. Asking the allocator for a block's size would crash on the very
/// pointers that matter most.
class LargeBlocks {
 public:
  /// False if there is no memory for the cell.
  bool add(std::uintptr_t address) {
    if (address >> address_bits != 0) return false;
    std::atomic<Cell*>& slot = tables_[address >> table_shift];
    if (slot.load(std::memory_order_acquire) == nullptr) {
      auto* table = static_cast<Cell*>(record::map_pages(cells_per_table * sizeof(Cell)));
      if (table == nullptr) return false;
      Cell* none = nullptr;
      if (!slot.compare_exchange_strong(none, table)) {
        record::system_call(SYS_munmap, table, cells_per_table * sizeof(Cell));
      }
    }
    cell(address)->store(code(address), std::memory_order_relaxed);
    return true;
  }

  /// It stays true after the block is freed, so that a second free is seen.
  [[nodiscard]] bool contains(std::uintptr_t address) const {
    const Cell* found = cell(address);
    return found != nullptr && found->load(std::memory_order_relaxed) == code(address);
  }

  /// For an address that the allocator has given to a block that is not recorded.
  void forget(std::uintptr_t address) {
    std::uint32_t expected = code(address);
    if (contains(address)) [[unlikely]] {
      cell(address)->compare_exchange_strong(expected, 0);
    }
  }

 private:
  using Cell = std::atomic<std::uint32_t>;

  static constexpr unsigned address_bits = 48;
  static constexpr unsigned table_shift = 34;
  static constexpr std::size_t cells_per_table =
      (std::size_t{1} << table_shift) / trace::large_block_bytes;

  static std::uint32_t code(std::uintptr_t address) {
    return static_cast<std::uint32_t>(address % trace::large_block_bytes) + 1;
  }

  [[nodiscard]] Cell* cell(std::uintptr_t address) const {
    if (address >> address_bits != 0) return nullptr;
    Cell* table = tables_[address >> table_shift].load(std::memory_order_acquire);
    return table == nullptr ? nullptr
                            : table + address / trace::large_block_bytes % cells_per_table;
  }

  std::array<std::atomic<Cell*>, std::size_t{1} << (address_bits - table_shift)> tables_{};
};

}  // namespace accelscope::host
