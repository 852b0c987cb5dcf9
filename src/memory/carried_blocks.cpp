#include "memory/carried_blocks.h"

#include <span>
#include <utility>

#include "memory/pool_ledger.h"
#include "trace/varint.h"

namespace accelscope::memory {
namespace {

using Columns = CarriedBlocks::Columns;

Columns to_columns(const std::vector<PlacedBlock>& blocks, const PoolLedger& ledger) {
  Columns columns;
  Address last = 0;
  for (const auto& [address, block] : blocks) {
    columns.steps.push_back(trace::zigzag(address - std::exchange(last, address)));
    columns.sizes.push_back(block.size);
    columns.sites.push_back(block.site);
    columns.extras.push_back(block.is_live() ? block.tag : row(block.freed_by));
    columns.ages.push_back(block.is_live() ? ledger.age_of(block) : 0);
    columns.flags.push_back(static_cast<std::uint8_t>(
        (block.state == Block::State::mapping ? CarriedBlocks::mapping : 0) |
        (block.is_handle ? CarriedBlocks::handle : 0) |
        (block.doubtful ? CarriedBlocks::doubtful : 0)));
  }
  return columns;
}

/// Places each block as a live one, and has `settle` complete it.
template <class Settle>
bool place_all(const Columns& columns, std::size_t site_count, BlockTable& table, Settle settle) {
  const std::size_t count = columns.steps.size();
  if (columns.sizes.size() != count || columns.sites.size() != count ||
      columns.extras.size() != count || columns.ages.size() != count ||
      columns.flags.size() != count) {
    return false;
  }
  Address address = 0;
  std::vector<PlacedBlock> evicted;
  for (std::size_t index = 0; index < count; ++index) {
    address += trace::unzigzag(columns.steps[index]);
    const bool is_handle = (columns.flags[index] & CarriedBlocks::handle) != 0;
    const std::uint64_t span = is_handle ? 1 : columns.sizes[index];
    if (address == ~Address{0} || span > ~address || columns.sites[index] >= site_count)
      return false;
    Block& block = table.place(address, span, evicted);
    block.size = columns.sizes[index];
    block.site = columns.sites[index];
    block.is_handle = is_handle;
    if (!settle(block, index) || !evicted.empty()) return false;
  }
  return true;
}

}  // namespace

CarriedBlocks PoolLedger::carry_blocks() const {
  CarriedBlocks carried{.freed = to_columns(table_.freed_blocks(CarriedBlocks::most_freed), *this),
                        .live = to_columns(table_.live_blocks(), *this)};
  for (const Site& site : sites_) {
    carried.sites.push_back({site.stack, site.at_peak(peak_number_), {}, site.makes_arenas});
    if (site.saved_for_peak == peak_number_) carried.sites.back().freed_in = site.freed_in;
  }
  for (const auto& [site, tag, tally] : std::span(tags_.rows()).subspan(1))
    carried.tags.push_back({site, tag, tally.at_peak(peak_number_)});
  return carried;
}

bool PoolLedger::restore_blocks(const CarriedBlocks& carried) {
  for (const auto& [stack, at_peak, freed_in, makes_arenas] : carried.sites) {
    Site& site = sites_[site_of(stack)];
    site.saved = at_peak;
    site.saved_for_peak = peak_number_;
    site.freed_in = freed_in;
    site.makes_arenas = makes_arenas;
  }
  for (const auto& [site, tag, at_peak] : carried.tags) {
    if (site >= sites_.size()) return false;
    tags_[tags_.row_of(site, tag)].tally = {.saved = at_peak, .saved_for_peak = peak_number_};
  }
  const auto mark_freed = [&](Block& block, std::size_t index) {
    table_.mark_freed(block, StackId{carried.freed.extras[index]});
    return true;
  };
  const auto count_live = [&](Block& block, std::size_t index) {
    const Columns& live = carried.live;
    if ((live.flags[index] & CarriedBlocks::mapping) != 0) {
      block.state = Block::State::mapping;
      mapped_bytes_ += block.size;
    }
    block.doubtful = (live.flags[index] & CarriedBlocks::doubtful) != 0;
    block.birth = static_cast<std::uint32_t>(totals_.allocations) - live.ages[index] - 1;
    sites_[block.site].live += {1, block.size};
    totals_.live += {1, block.size};
    if (live.extras[index] >= tags_.rows().size()) return false;
    block.tag = live.extras[index];
    if (block.tag != 0) tags_[block.tag].tally.live += {1, block.size};
    return true;
  };
  const bool sound = sites_.size() == carried.sites.size() &&
                     place_all(carried.freed, sites_.size(), table_, mark_freed) &&
                     place_all(carried.live, sites_.size(), table_, count_live);
  low_bytes_ = high_bytes_ = totals_.live.bytes;
  return sound;
}

}  // namespace accelscope::memory
