#include "memory/block_table.h"

#include <limits>

namespace accelscope::memory {

Block& BlockTable::place_by_search(Address address, std::uint64_t size,
                                   std::vector<PlacedBlock>& evicted) {
  // Only to avoid growing, and only if enough is stale to keep the cost per free constant.
  if (blocks_.is_full() &&
      freed_count_ > std::max<std::size_t>(std::size_t{2} * remembered_frees, blocks_.size() / 2)) {
    forget_old_frees();
  }
  const auto remove = [&](absl::btree_set<Address>::iterator position) {
    PlacedBlock* entry = blocks_.find(*position);
    if (entry->block.is_live()) {
      evicted.push_back(*entry);
    } else {
      --freed_count_;
    }
    blocks_.erase(*entry);
    return order_.erase(position);
  };

  auto next = order_.lower_bound(address);
  if (next != order_.begin()) {
    const auto before = std::prev(next);
    Block& block = *find(*before);
    if (block.is_live() && address - *before < block.span()) {
      next = remove(before);
    } else {
      block.clearance = std::min(block.clearance, address - *before);
    }
  }
  const std::uint64_t span = std::max<std::uint64_t>(size, 1);
  while (next != order_.end() && *next - address < span) next = remove(next);
  const Address limit = next == order_.end() ? std::numeric_limits<Address>::max() : *next;
  order_.insert(next, address);
  Block& block = blocks_.insert(address).block;
  block.clearance = std::max(limit - address, span);
  return block;
}

void BlockTable::forget_old_frees() {
  absl::btree_set<Address> kept;
  for (const Address address : order_) {
    PlacedBlock* entry = blocks_.find(address);
    if (entry->block.is_live() || free_number_ - entry->block.free_number < remembered_frees) {
      kept.insert(kept.end(), address);
    } else {
      blocks_.erase(*entry);
      --freed_count_;
    }
  }
  order_ = std::move(kept);
}

const PlacedBlock* BlockTable::containing(Address address) const {
  const auto after = order_.upper_bound(address);
  if (after == order_.begin()) return nullptr;
  const auto& entry = *blocks_.find(*std::prev(after));
  return address - entry.address < entry.block.span() ? &entry : nullptr;
}

std::vector<PlacedBlock> BlockTable::take_mappings(Address address, std::uint64_t size) {
  std::vector<PlacedBlock> taken;
  const auto* first = containing(address);
  auto position = order_.lower_bound(first != nullptr ? first->address : address);
  while (position != order_.end() && (*position <= address || *position - address < size)) {
    PlacedBlock* entry = blocks_.find(*position);
    if (entry->block.state == Block::State::mapping) {
      taken.push_back(*entry);
      blocks_.erase(*entry);
      position = order_.erase(position);
    } else {
      ++position;
    }
  }
  return taken;
}

std::vector<PlacedBlock> BlockTable::live_blocks(Address first, Address last) const {
  std::vector<PlacedBlock> live;
  for (auto at = order_.lower_bound(first); at != order_.end() && *at <= last; ++at) {
    const auto& entry = *blocks_.find(*at);
    if (entry.block.is_live()) live.push_back(entry);
  }
  return live;
}

std::vector<PlacedBlock> BlockTable::freed_blocks(std::size_t count) const {
  std::vector<PlacedBlock> freed;
  for (const Address address : order_) {
    if (const auto& entry = *blocks_.find(address); !entry.block.is_live()) freed.push_back(entry);
  }
  std::ranges::sort(freed, std::greater(),
                    [&](const PlacedBlock& each) { return free_number_ - each.block.free_number; });
  freed.erase(freed.begin(),
              freed.end() - static_cast<std::ptrdiff_t>(std::min(count, freed.size())));
  return freed;
}

void BlockTable::clear() { *this = {}; }

}  // namespace accelscope::memory
