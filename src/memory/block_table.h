#pragma once

#include <absl/container/btree_set.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "memory/address_map.h"

namespace accelscope::memory {

struct Block {
  enum class State : std::uint8_t { live, mapping, freed };

  std::uint64_t size = 0;
  /// How far from its address the table has no other entry. At least 1, and at least `span` while
  /// the block is live.
  std::uint64_t clearance = 0;
  std::uint32_t site = 0;
  union {
    std::uint32_t tag = 0;  ///< While it is live: its row in `Tags`.
    StackId freed_by;
  };
  union {
    std::uint32_t birth = 0;  ///< While it is live: how many allocations came before. It wraps.
    std::uint32_t free_number;
  };
  State state = State::live;
  bool is_handle = false;  ///< Its bytes lie elsewhere than at its address.
  bool doubtful = false;   ///< It was live at a `reset`, and may be gone.

  [[nodiscard]] bool is_live() const { return state != State::freed; }
  /// A block of no bytes still has an address that no other may have.
  [[nodiscard]] std::uint64_t span() const {
    return is_handle ? 1 : std::max<std::uint64_t>(size, 1);
  }
};

struct PlacedBlock {
  Address address = 0;
  Block block;
};

/// The blocks of one pool, live and lately freed. No two live blocks overlap.
///
/// A freed block stays until its address is covered again, to tell a second free from a wild one.
/// That also makes the common case fast: allocators reuse addresses, and a block that fits in the
/// clearance of the freed one at its address needs no search of the ordered index.
class BlockTable {
 public:
  /// How many of the most recently freed blocks are sure to be remembered.
  static constexpr std::uint32_t remembered_frees = 1U << 16U;

  [[nodiscard]] Block* find(Address address) {
    PlacedBlock* entry = blocks_.find(address);
    return entry == nullptr ? nullptr : &entry->block;
  }

  [[nodiscard]] const Block* find(Address address) const {
    return const_cast<BlockTable*>(this)->find(address);
  }

  void prefetch(Address address) const { blocks_.prefetch(address); }

  /// Makes a live entry of `size` bytes, which must not wrap around the address space. The live
  /// blocks in its way are removed and appended to `evicted`.
  Block& place(Address address, std::uint64_t size, std::vector<PlacedBlock>& evicted) {
    Block* block = find(address);
    if (block == nullptr || block->is_live() || size > block->clearance) [[unlikely]] {
      block = &place_by_search(address, size, evicted);
    } else {
      --freed_count_;
    }
    block->size = size;
    block->state = Block::State::live;
    block->is_handle = block->doubtful = false;
    block->tag = 0;
    return *block;
  }

  void mark_freed(Block& block, StackId by) {
    block.state = Block::State::freed;
    block.freed_by = by;
    block.free_number = ++free_number_;
    ++freed_count_;
  }

  /// The entry, live or freed, that has a byte at `address`; or null.
  [[nodiscard]] const PlacedBlock* containing(Address address) const;

  /// Removes and returns the mappings that have a byte in the range.
  std::vector<PlacedBlock> take_mappings(Address address, std::uint64_t size);

  /// Those that start from `first` to `last`, in address order.
  [[nodiscard]] std::vector<PlacedBlock> live_blocks(Address first = 0,
                                                     Address last = ~Address{0}) const;

  /// The last `count` that are remembered, in the order they were freed.
  [[nodiscard]] std::vector<PlacedBlock> freed_blocks(std::size_t count) const;

  [[nodiscard]] std::size_t entry_count() const { return blocks_.size(); }
  void clear();

 private:
  Block& place_by_search(Address address, std::uint64_t size, std::vector<PlacedBlock>& evicted);
  void forget_old_frees();

  AddressMap<PlacedBlock> blocks_;
  absl::btree_set<Address> order_;
  std::size_t freed_count_ = 0;
  std::uint32_t free_number_ = 0;
};

}  // namespace accelscope::memory
