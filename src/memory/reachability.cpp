#include "memory/reachability.h"

#include <algorithm>

namespace accelscope::memory {

using trace::RegionKind;

Reachability::Reachability(const Ledger& ledger) {
  for (const Pool* pool : ledger.pools()) {
    if (!pool->info.host_memory) continue;
    if (pool->info.name != "host") {
      others_.push_back(pool);
    } else if (pool->ledger.coverage() != Coverage::patchy && !ledger.was_resumed()) {
      host_ = pool;
      blocks_ = pool->ledger.table().live_blocks();
    }
  }
  starts_.reserve(blocks_.size());
  for (const auto& [address, block] : blocks_) starts_.push_back(address);
  reached_.resize(blocks_.size());
}

std::optional<std::uint32_t> Reachability::block_at(Address address) const {
  const auto after = std::ranges::upper_bound(starts_, address);
  if (after == starts_.begin()) return std::nullopt;
  const auto index = static_cast<std::uint32_t>(after - starts_.begin() - 1);
  const auto& [start, block] = blocks_[index];
  // Stacks and bump allocators hold a mapping by its end.
  const std::uint64_t reach = block.span() + (block.state == Block::State::mapping ? 1 : 0);
  return address - start < reach ? std::optional(index) : std::nullopt;
}

/// For a word of the allocator's heap that is in none of the host's live blocks.
bool Reachability::is_programs_data(Address location) const {
  const bool in_other_pool = std::ranges::any_of(others_, [&](const Pool* pool) {
    const auto* entry = pool->ledger.table().containing(location);
    return entry != nullptr && entry->block.is_live();
  });
  // A forked child's heap also has its parent's blocks. Only what it freed itself is surely stale.
  return in_other_pool || (host_->ledger.coverage() == Coverage::recent &&
                           host_->ledger.table().containing(location) == nullptr);
}

void Reachability::add(const trace::ScannedPointer& pointer) {
  const auto target = block_at(pointer.target);
  if (!target || reached_[*target]) return;
  const auto source = block_at(pointer.location);
  if (source && blocks_[*source].block.state != Block::State::mapping) {
    if (*source != *target) edges_.emplace_back(*source, *target);
    return;
  }
  if (pointer.region == RegionKind::heap && !is_programs_data(pointer.location)) return;
  // glibc points at the header of a free chunk, which overlaps the last word of the block before.
  const auto& [start, block] = blocks_[*target];
  const bool next_header = pointer.target != start && start + block.size - pointer.target <= 8;
  if (pointer.region == RegionKind::allocator_data && next_header) return;
  reached_[*target] = true;
}

std::vector<trace::Event> Reachability::finish(std::uint64_t time) {
  std::ranges::sort(edges_);
  std::vector<std::uint32_t> pending;
  for (std::uint32_t index = 0; index < reached_.size(); ++index) {
    if (reached_[index]) pending.push_back(index);
  }
  while (!pending.empty()) {
    const std::uint32_t source = pending.back();
    pending.pop_back();
    auto edge = std::ranges::lower_bound(edges_, std::pair(source, 0U));
    for (; edge != edges_.end() && edge->first == source; ++edge) {
      if (reached_[edge->second]) continue;
      reached_[edge->second] = true;
      pending.push_back(edge->second);
    }
  }
  std::vector<trace::Event> events;
  for (std::size_t index = 0; index < reached_.size(); ++index) {
    if (reached_[index]) continue;
    events.push_back({.time = time,
                      .address = starts_[index],
                      .pool = host_->info.id,
                      .kind = trace::EventKind::unreachable});
  }
  return events;
}

}  // namespace accelscope::memory
