#include "memory/pool_ledger.h"

#include <utility>

namespace accelscope::memory {
namespace {

constexpr std::size_t max_displaced = std::size_t{1} << 20U;

}  // namespace

void PoolLedger::listen(BlockListener listener) {
  if (!listener_) {
    listener_ = std::move(listener);
  } else if (listener) {
    listener_ = [first = std::move(listener_), second = std::move(listener)](auto... block) {
      first(block...);
      second(block...);
    };
  }
}

void PoolLedger::expect_free(Address address) {
  if (displaced_.size() == max_displaced) {
    displaced_.clear();
    coverage_ = std::max(coverage_, Coverage::recent);
  }
  ++displaced_[address];
}

/// A block of no bytes overlaps nothing, though a bump allocator gives it another's address.
bool PoolLedger::set_aside_empty(Address address) {
  const PlacedBlock* around = table_.containing(address);
  if (around == nullptr || !around->block.is_live()) return false;
  expect_free(address);
  ++totals_.allocations;
  return true;
}

void PoolLedger::free_unknown(const trace::Event& event, const Block* block, bool vouched) {
  if (const auto owed = displaced_.find(event.address); owed != displaced_.end()) {
    if (--owed->second == 0) displaced_.erase(owed);
    return;
  }
  Fault fault{.kind = FindingKind::invalid_free, .stack = event.stack, .address = event.address};
  if (judges() && block != nullptr && !block->is_live()) {
    fault.kind = FindingKind::double_free;
    fault.freed_by = block->freed_by;
  } else if (const auto* around = table_.containing(event.address);
             judges() && around != nullptr && around->block.is_live()) {
    fault.block_address = around->address;
    block = &around->block;
  } else if (judges() && coverage_ == Coverage::whole && !vouched) {
    block = nullptr;
  } else {
    ++unmatched_frees_;
    return;
  }
  if (block != nullptr) {
    fault.allocated_by = stack_of(*block);
    fault.block_size = block->size;
  }
  report(fault);
}

void PoolLedger::settle_evicted(const trace::Event& event, std::uint64_t size, Block::State state) {
  for (const PlacedBlock& evicted : std::exchange(evicted_, {})) {
    const auto& [address, block] = evicted;
    // The kernel hands out only what is unmapped, so here the release went unseen.
    if (block.state == Block::State::mapping) {
      cut_mapping(evicted, event.address, std::max<std::uint64_t>(size, 1));
      continue;
    }
    subtract(address, block);
    forgotten_ += {1, block.size};
    if (block.doubtful) taken_by_reset_[stack_of(block)] += {1, block.size};
    if (!judges() || block.doubtful || state == Block::State::mapping) continue;
    expect_free(address);
    if (block.size == 0) continue;
    report({.kind = FindingKind::overlapping_allocation,
            .stack = event.stack,
            .allocated_by = stack_of(block),
            .address = event.address,
            .size = size,
            .block_address = address,
            .block_size = block.size});
  }
}

/// Puts back what lies outside the range, of a mapping that has left the table.
void PoolLedger::cut_mapping(const PlacedBlock& mapping, Address address, std::uint64_t size) {
  const auto& [begin, block] = mapping;
  const Address end = begin + block.size;
  subtract(begin, block);
  const std::uint64_t blocks_without = totals_.live.blocks;
  for (const auto& [from, to] : {std::pair(begin, address), std::pair(address + size, end)}) {
    if (from >= to) continue;
    Block& piece = table_.place(from, to - from, evicted_);
    piece.state = Block::State::mapping;
    piece.site = block.site;
    piece.birth = block.birth;
    add(from, piece);
  }
  if (totals_.live.blocks == blocks_without) ++totals_.frees;
}

bool PoolLedger::unmap(Address address, std::uint64_t size) {
  size = std::min(size, ~address);
  if (mapped_bytes_ == 0 || size == 0) return false;
  const std::vector<PlacedBlock> mappings = table_.take_mappings(address, size);
  for (const PlacedBlock& mapping : mappings) cut_mapping(mapping, address, size);
  return !mappings.empty();
}

void PoolLedger::restore(Address address) {
  const Block* block = table_.find(address);
  if (block == nullptr || block->is_live() || block->size > block->clearance) return;
  Block& restored = table_.place(address, block->size, evicted_);
  restored.birth = static_cast<std::uint32_t>(totals_.allocations) - 1;
  add(address, restored);
  --totals_.frees;
}

void PoolLedger::free_all(Address address, std::uint64_t size, StackId by) {
  if (size == 0) return;
  for (const PlacedBlock& each :
       table_.live_blocks(address, address + std::min(size - 1, ~address))) {
    free({.address = each.address, .stack = by});
    expect_free(each.address);
  }
}

void PoolLedger::doubt_live_blocks() {
  for (const PlacedBlock& each : table_.live_blocks()) table_.find(each.address)->doubtful = true;
}

void PoolLedger::resume() {
  for (const auto& [address, block] : table_.live_blocks()) {
    subtract(address, block);
    forgotten_ += {1, block.size};
  }
  table_.clear();
  displaced_.clear();
  paused_ = false;
  coverage_ = std::max(coverage_, Coverage::recent);
}

void PoolLedger::mark_end() {
  if (!end_) end_ = Ending{totals_, live_sites(), portions_now()};
}

std::vector<SiteUsage> PoolLedger::sites_at_end() const {
  return end_ ? end_->sites : live_sites();
}

std::vector<SiteUsage> PoolLedger::never_freed() const {
  std::vector<SiteUsage> usages = live_sites();
  for (const auto& [stack, usage] : taken_by_reset_) usages.push_back({stack, usage});
  return usages;
}

std::vector<SiteUsage> PoolLedger::live_sites() const {
  std::vector<SiteUsage> usages;
  for (const Site& site : sites_) {
    if (site.live.blocks != 0) usages.push_back({site.stack, site.live});
  }
  return usages;
}

std::vector<SiteUsage> PoolLedger::sites_at_peak() const {
  std::vector<SiteUsage> usages;
  for (const Site& site : sites_) {
    const Usage& usage = site.at_peak(peak_number_);
    if (usage.blocks != 0) usages.push_back({site.stack, usage});
  }
  return usages;
}

void PoolLedger::note_phase(const Block& block, std::uint64_t phase) {
  Site& site = sites_[block.site];
  if (phase <= site.freed_in.size() && block.tag == 0 && was_live_at_peak(block)) {
    site.freed_in.at(phase - 1) += block.size;
  }
}

void PoolLedger::add_tag(Address address, const Tag& tag) {
  Block* block = table_.find(address);
  if (block == nullptr || !block->is_live()) return;
  Tag merged = tags_[block->tag].tag;
  // The first role and module stand, since one block may back several tensors.
  if (merged.role == Role::other) merged.role = tag.role;
  if (merged.module == StringId::none) merged.module = tag.module;
  if (tag.owner != StringId::none) merged.owner = tag.owner;
  const auto change = [&](Usage& (Usage::*apply)(const Usage&)) {
    Tally& tally = tags_[block->tag].tally;
    tally.save(peak_number_);
    (tally.live.*apply)({1, block->size});
    if (was_live_at_peak(*block)) (tally.saved.*apply)({1, block->size});
  };
  if (block->tag != 0) change(&Usage::operator-=);
  block->tag = tags_.row_of(block->site, merged);
  change(&Usage::operator+=);
}

std::vector<Portion> PoolLedger::portions(bool at_peak) const {
  const auto bytes_of = [&](const Tally& tally) {
    return (at_peak ? tally.at_peak(peak_number_) : tally.live).bytes;
  };
  std::vector<std::uint64_t> rest(sites_.size());
  std::ranges::transform(sites_, rest.begin(), bytes_of);
  std::vector<Portion> all;
  all.reserve(rest.size() - static_cast<std::size_t>(std::ranges::count(rest, 0)));
  const auto take = [&](std::uint32_t site, const Tag& tag, trace::Phase phase,
                        std::uint64_t bytes) {
    bytes = std::min(bytes, rest[site]);
    rest[site] -= bytes;
    if (bytes != 0) all.push_back({sites_[site].stack, tag, phase, bytes});
  };
  // Gradients are new in each step, and a search sees only one step's.
  std::vector<Role> roles(sites_.size());
  for (const Tags::Row& row : tags_.rows()) {
    take(row.site, row.tag, trace::Phase::other, bytes_of(row.tally));
    if (row.tag.role == Role::gradients) roles[row.site] = row.tag.role;
  }
  for (std::uint32_t index = 0; index < sites_.size(); ++index) {
    const Site& site = sites_[index];
    if (at_peak && site.saved_for_peak == peak_number_) {
      take(index, {}, trace::Phase::backward, site.freed_in[0]);
      take(index, {}, trace::Phase::optimizer, site.freed_in[1]);
    }
    take(index, {.role = roles[index]}, trace::Phase::other, rest[index]);
  }
  return all;
}

const Period& PoolLedger::end_period() {
  for (Level& level : levels_) {
    level.end = sites_[level.site].live;
    sites_[level.site].level = 0;
  }
  ended_period_.levels.swap(levels_);
  levels_.clear();
  ended_period_.low_bytes = std::exchange(low_bytes_, totals_.live.bytes);
  ended_period_.high_bytes = std::exchange(high_bytes_, totals_.live.bytes);
  return ended_period_;
}

void PoolLedger::follow_peak(bool on, std::uint64_t time) {
  follows_peak_ = on;
  update_peak(time);
}

void PoolLedger::forget_peak() {
  peak_ = {};
  peak_time_ = allocations_at_peak_ = 0;
  for (Site& site : sites_) {
    site.saved = {};
    site.saved_for_peak = peak_number_;
  }
}

void PoolLedger::announce_blocks() const {
  if (!listener_) return;
  for (const auto& [address, block] : table_.live_blocks())
    listener_(true, address, block.size, stack_of(block));
}

void PoolLedger::report(const Fault& fault) {
  const auto [entry, added] = fault_rows_.try_emplace(
      {fault.kind, fault.stack, fault.allocated_by, fault.freed_by}, faults_.size());
  if (added) faults_.push_back(fault);
  ++faults_[entry->second].count;
}

}  // namespace accelscope::memory
