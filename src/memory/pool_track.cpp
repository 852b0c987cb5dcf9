#include "memory/pool_track.h"

#include <algorithm>
#include <utility>

namespace accelscope::memory {
namespace {

using Moment = SegmentMap::Moment;

constexpr std::size_t most_instants = 4096;
constexpr std::size_t most_changes = 1'000'000;
constexpr std::size_t most_failures = 8;

auto first_since(std::vector<Instant>& instants, std::uint64_t event) {
  return std::ranges::lower_bound(instants, event, {}, &Instant::event);
}

void unmark(std::vector<Instant>& instants, std::uint64_t event, bool Instant::* mark) {
  if (const auto found = first_since(instants, event); found != instants.end()) {
    (*found).*mark = false;
  }
}

}  // namespace

void PoolTrack::enter(Address address, std::uint64_t size) {
  begin_state();
  state_.bytes += size;
  births_.insert(address).event = now_.event;
  segments_.note_use(address);
}

void PoolTrack::leave(Address address, std::uint64_t size, StackId stack) {
  begin_state();
  const Birth* birth = births_.find(address);
  if (birth == nullptr) return;
  const Extent block{address, size, birth->event, stack};
  births_.erase(*birth);
  state_.bytes -= block.size;
  enter_in_instants(block, now_.phase);
  if (block.birth <= peak_event_ && pool_.reserve) gone_since_peak_.blocks.push_back(block);
}

void PoolTrack::note_parent_block(bool entered, Address address, std::uint64_t size) {
  if (segments_.has_heaps()) return;
  if (entered) {
    segments_.add_parent_block({address, size, now_.event});
  } else {
    begin_state();
    segments_.remove(address, peak_event_, gone_since_peak_.segments);
  }
}

void PoolTrack::note_heap(bool entered, Address address, std::uint64_t size) {
  begin_state();
  segments_.remove(address, peak_event_, gone_since_peak_.segments);
  if (entered) segments_.add_heap({address, size, now_.event});
}

void PoolTrack::begin_state() {
  if (state_.event == now_.event) return;
  if (state_.event != 0) end_state();
  state_.event = now_.event;
  state_.time = std::max(state_.time, now_.time);
  state_.is_peak = state_.is_end = state_.is_failure = false;
}

void PoolTrack::end_state() {
  state_.duration = now_.time - std::min(now_.time, state_.time);
  state_.reserved = pool_.reserve.value_or(Reserve{}).bytes;
  // The ledger says what the peak is, since it may count only some steps.
  if (pool_.ledger.peak().bytes > peak_bytes_) {
    unmark(instants_, peak_event_, &Instant::is_peak);
    state_.is_peak = true;
    peak_bytes_ = pool_.ledger.peak().bytes;
    peak_event_ = state_.event;
    gone_since_peak_ = {Moment::peak, state_.time, state_.reserved};
  }
  if (!is_in_last_slice() || state_.outlasts(slice_) || state_.bytes > instants_.back().bytes) {
    keep_state();
  }
}

bool PoolTrack::is_in_last_slice() const {
  // The width is a power of two.
  return !instants_.empty() && (state_.time ^ instants_.back().time) < slice_;
}

void PoolTrack::keep_state() {
  if (is_in_last_slice() && state_.bytes > instants_.back().bytes &&
      !instants_.back().outlasts(slice_)) {
    Instant& last = instants_.back();
    for (const Instant::Change& change : state_.changes) last.add(change);
    state_.changes.clear();
    auto changes = std::move(last.changes);
    last = state_;
    last.changes = std::move(changes);
    return;
  }
  instants_.push_back(state_);
  state_.changes.clear();
  // Each site costs two changes however few instants there are.
  const std::size_t room = most_changes + 4 * sites_.size();
  if (instants_.size() > most_instants || changes_since_thinning_ > room) {
    for (Instant& instant : instants_) instant.sum_changes();
    slice_ = thin_out(instants_, most_instants * 3 / 4, room, slice_);
    changes_since_thinning_ = 0;
  }
}

void PoolTrack::enter_in_instants(const Extent& block, trace::Phase freed_in) {
  if (instants_.empty() || block.birth > instants_.back().event) return;
  // As in the ledger, what a search found out comes before what the time of the free suggests.
  const Block* entry = pool_.ledger.table().find(block.address);
  const std::uint32_t tag = entry != nullptr && entry->is_live() ? entry->tag : 0;
  const Portion site{block.stack,
                     {.role = pool_.ledger.tags().rows()[tag].tag.role},
                     tag != 0 ? trace::Phase::other : freed_in};
  const auto [found, added] = site_rows_.try_emplace({site.stack, site.tag.role, site.freed_in},
                                                     static_cast<std::uint32_t>(sites_.size()));
  if (added) sites_.push_back(site);
  first_since(instants_, block.birth)
      ->add({found->second, static_cast<std::int64_t>(block.size), 1});
  state_.add({found->second, static_cast<std::int64_t>(0 - block.size), -1});
  changes_since_thinning_ += 2;
}

std::vector<Extent> PoolTrack::live_blocks() const {
  std::vector<Extent> blocks;
  for (const auto& [address, block] : pool_.ledger.table().live_blocks()) {
    if (const Birth* birth = births_.find(address))
      blocks.push_back({address, block.size, birth->event, pool_.ledger.stack_of(block)});
  }
  return blocks;
}

Layout PoolTrack::layout(Moment moment, std::uint64_t born_by) const {
  Layout layout{moment, now_.time, pool_.reserve.value_or(Reserve{}).bytes};
  if (!pool_.reserve) return layout;
  layout.segments = segments_.live(born_by);
  layout.blocks = live_blocks();
  std::erase_if(layout.blocks, [&](const Extent& block) { return block.birth > born_by; });
  return layout;
}

void PoolTrack::mark_failure() {
  begin_state();
  state_.is_failure = true;
  failures_.push_back(state_.event);
  if (failures_.size() > most_failures) {
    unmark(instants_, failures_.front(), &Instant::is_failure);
    failures_.pop_front();
  }
  // The replay must stay linear, however often the program fails.
  constexpr std::uint64_t copies_for_free = 2'000'000;
  if (copied_for_failures_ > copies_for_free + 2 * pool_.ledger.now().allocations) return;
  copied_for_failures_ += pool_.ledger.table().entry_count() + segments_.size();
  at_failure_ = layout(Moment::failure, now_.event);
}

void PoolTrack::mark_end() {
  if (at_end_) return;
  begin_state();
  state_.is_end = true;
  at_end_ = layout(Moment::end, now_.event);
}

PoolTrack::Record PoolTrack::finish() {
  mark_end();
  begin_state();
  end_state();
  if (instants_.back().event != state_.event) keep_state();
  for (const Extent& block : live_blocks()) enter_in_instants(block, trace::Phase::other);

  const Layout survivors = layout(Moment::peak, peak_event_);
  Layout at_peak = std::move(gone_since_peak_);
  std::ranges::copy(survivors.segments, std::back_inserter(at_peak.segments));
  std::ranges::copy(survivors.blocks, std::back_inserter(at_peak.blocks));
  Record record{std::move(sites_), std::move(instants_)};
  if (at_failure_) record.layouts.push_back(std::move(*at_failure_));
  record.layouts.push_back(std::move(at_peak));
  if (at_end_) record.layouts.push_back(std::move(*at_end_));
  std::erase_if(record.layouts, [](const Layout& each) { return each.segments.empty(); });
  return record;
}

}  // namespace accelscope::memory
