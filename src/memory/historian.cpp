#include "memory/historian.h"

#include <map>

#include "memory/history_names.h"
#include "memory/pool_track.h"
#include "memory/scene.h"

namespace accelscope::memory {

using trace::EventKind;

struct Historian::Tracks {
  PoolTrack::Now now;
  std::map<PoolId, PoolTrack> by_pool;

  PoolTrack* find(PoolId id) {
    const auto found = by_pool.find(id);
    return found == by_pool.end() ? nullptr : &found->second;
  }

  void start_from_checkpoint() {
    for (auto& [id, track] : by_pool) {
      track.begin_state();
      for (const auto& [address, size] : track.pool().heaps) track.note_heap(true, address, size);
    }
  }

  void mark_end() {
    for (auto& [id, track] : by_pool) track.mark_end();
  }
};

Historian::Historian(Ledger& ledger)
    : ledger_(ledger),
      tracks_(std::make_unique<Tracks>()),
      completed_steps_(ledger.steps().completed()),
      step_source_(ledger.steps().source()) {
  const std::vector<const Pool*> pools = ledger.pools();
  for (const Pool* pool : pools) tracks_->by_pool.try_emplace(pool->info.id, *pool, tracks_->now);
  ledger.listen([&](const Pool& pool) -> BlockListener {
    std::vector<PoolTrack*> children;
    for (auto& [id, track] : tracks_->by_pool) {
      if (parent_of(track.pool(), pools) == &pool) children.push_back(&track);
    }
    return [track = &tracks_->by_pool.at(pool.info.id), children](
               bool entered, Address address, std::uint64_t size, StackId stack) {
      entered ? track->enter(address, size) : track->leave(address, size, stack);
      for (PoolTrack* child : children) child->note_parent_block(entered, address, size);
    };
  });
}

Historian::~Historian() = default;

void Historian::add(std::span<const trace::Event> coming) {
  // The ledger gets one event at a time, and so cannot do this itself.
  if (constexpr std::size_t lead = 12; coming.size() > lead) {
    if (const PoolTrack* track = tracks_->find(coming[lead].pool))
      track->prefetch(coming[lead].address);
  }
  const trace::Event& event = coming.front();
  note_steps();
  const bool has_phase = event.kind == EventKind::free &&
                         event.value <= static_cast<std::uint64_t>(trace::Phase::optimizer);
  tracks_->now = {tracks_->now.event + 1, event.time,
                  has_phase ? static_cast<trace::Phase>(event.value) : trace::Phase::other};
  if (event.kind == EventKind::allocate || event.kind == EventKind::free) return;
  if (event.kind == EventKind::teardown) tracks_->mark_end();
  if (event.kind == EventKind::checkpoint) tracks_->start_from_checkpoint();

  PoolTrack* track = tracks_->find(event.pool);
  if (track == nullptr) return;
  if (event.kind == EventKind::out_of_memory) track->mark_failure();
  if (event.kind == EventKind::reserved) track->begin_state();
  if (event.kind == EventKind::heap_begin || event.kind == EventKind::heap_end) {
    track->note_heap(event.kind == EventKind::heap_begin, event.address, event.value);
  }
}

/// Sees what the last event did to the ledger's steps.
void Historian::note_steps() {
  constexpr std::size_t most_steps = 2000;
  const Steps& steps = ledger_.steps();
  if (steps.source() != step_source_) {
    step_source_ = steps.source();
    steps_.clear();
    step_stride_ = 1;
    completed_steps_ = 0;
  }
  if (steps.completed() == completed_steps_) return;
  completed_steps_ = steps.completed();
  if (completed_steps_ >= ledger_.selection().last()) tracks_->mark_end();
  if (completed_steps_ % step_stride_ == 0) steps_.push_back({completed_steps_, tracks_->now.time});
  if (steps_.size() <= most_steps) return;
  step_stride_ *= 2;
  std::erase_if(steps_, [&](const History::StepEnd& end) { return end.step % step_stride_ != 0; });
}

History Historian::finish(const symbols::Origins& origins) {
  note_steps();
  ++tracks_->now.event;
  History history{.steps = std::move(steps_)};
  HistoryNames names(history, origins, ledger_.searches().module_names());
  for (auto& [id, track] : tracks_->by_pool) {
    const Pool& pool = track.pool();
    if (pool.ledger.now().allocations == 0) continue;
    history.pools.push_back(names.describe(track.finish(), pool));
  }
  return history;
}

}  // namespace accelscope::memory
