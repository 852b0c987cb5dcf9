#include "memory/ledger.h"

#include <utility>

namespace accelscope::memory {
namespace {

using trace::Event;
using trace::EventKind;

constexpr std::uint32_t max_pool_id = 4096;

Coverage coverage_of(const trace::PoolInfo& pool, const trace::ProcessInfo& process) {
  if (process.has_holes || !pool.bypass.empty()) return Coverage::patchy;
  return process.forked || process.imported ? Coverage::recent : Coverage::whole;
}

void set_reserve(Pool& pool, std::uint64_t bytes) {
  if (pool.reserved_at_peak.second != pool.ledger.peak()) {
    pool.reserved_at_peak = {pool.reserve.value_or(Reserve{}).bytes, pool.ledger.peak()};
  }
  pool.reserve = {bytes, std::max(bytes, pool.reserve.value_or(Reserve{}).peak_bytes)};
}

void begin_heap(Pool& pool, const Event& event) {
  const std::uint64_t replaced = std::exchange(pool.heaps[event.address], event.value);
  set_reserve(pool, pool.reserve.value_or(Reserve{}).bytes - replaced + event.value);
}

void end_heap(Pool& pool, const Event& event) {
  const auto heap = pool.heaps.extract(event.address);
  if (!heap) return;
  pool.ledger.free_all(event.address, heap.mapped(), event.stack);
  set_reserve(pool, pool.reserve.value_or(Reserve{}).bytes - heap.mapped());
}

}  // namespace

Ledger::Ledger(const trace::ProcessInfo& process, const Options& options, Context context)
    : context_(context),
      selection_(options.steps),
      deadlines_(options.freed_by),
      waste_(process, context.origins) {
  for (const trace::PoolInfo& info : process.pools) {
    Pool& declared = pool(info.id);
    declared = {info, PoolLedger(coverage_of(info, process))};
    declared.ledger.follow_peak(selection_.includes(1), 0);
    releases_.add_pool(declared);
    if (info.host_memory) host_pools_.push_back(&declared);
  }
}

/// Events name such a pool only in a damaged trace, or when a program invents a handle.
Pool& Ledger::undeclared_pool(PoolId id) {
  const std::uint32_t index = row(id) <= max_pool_id ? row(id) : 0;
  if (index >= by_id_.size()) by_id_.resize(index + 1);
  if (!by_id_[index]) {
    by_id_[index] = std::make_unique<Pool>(
        trace::PoolInfo{.id = PoolId{index}, .name = "unknown-" + std::to_string(index)},
        PoolLedger(Coverage::patchy));
    pools_.push_back(by_id_[index].get());
  }
  return *by_id_[index];
}

std::vector<const Pool*> Ledger::pools() const { return {pools_.begin(), pools_.end()}; }

void Ledger::apply(std::span<const Event> events) {
  event_count_ += events.size();
  waste_.apply(events);
  if (!events.empty()) last_time_ = events.back().time;
  // Most look-ups miss the first-level cache, and with many blocks live all others too. The busiest
  // pool is fetched ahead.
  constexpr std::ptrdiff_t lead = 12;
  const auto largest = std::ranges::max_element(
      pools_, {}, [](const Pool* each) { return each->ledger.table().entry_count(); });
  const BlockTable* crowded = largest != pools_.end() ? &(*largest)->ledger.table() : nullptr;
  for (const Event& event : events) {
    if (crowded != nullptr && events.data() + events.size() - &event > lead)
      crowded->prefetch((&event)[lead].address);
    if (event.kind == EventKind::free) {
      pool(event.pool).ledger.free(event);
      continue;
    }
    if (event.kind == EventKind::allocate) [[likely]] {
      Pool& owner = pool(event.pool);
      releases_.make_way(owner, event);
      shortages_.note_success(owner, event);
      owner.ledger.allocate(event);
      if (owner.course.is_window_due(owner.ledger)) [[unlikely]] {
        end_window(owner, event);
      }
    } else {
      apply_rare(event);
    }
    peak_bytes_ = std::max(peak_bytes_, host_bytes());
  }
}

void Ledger::go_on_from(const trace::Checkpoint& checkpoint) {
  trimmed_ = {checkpoint.events, checkpoint.time, steps_.source() ? steps_.completed() + 1 : 0};
  last_time_ = checkpoint.time;
  lost_selection_ = selection_.last() <= steps_.completed();
  if (lost_selection_) {
    selection_ = {};
    for (Pool* each : pools_) each->ledger.follow_peak(true, checkpoint.time);
  }
  if (selection_.is_all()) return;
  // The checkpoint was made of all steps.
  for (Pool* each : pools_) {
    each->course.forget_steps();
    each->ledger.forget_peak();
    each->ledger.follow_peak(selection_.includes(steps_.completed() + 1), checkpoint.time);
  }
}

void Ledger::announce_blocks() {
  --event_count_;
  // A segment is there before the blocks in it.
  for (const bool children : {false, true}) {
    for (Pool* each : pools_) {
      if (each->info.parent.empty() == children) continue;
      each->ledger.announce_blocks();
      waste_.adopt(each->info.id, each->ledger);
    }
  }
}

void Ledger::finish() {
  waste_.finish();
  releases_.settle_all();
  releases_.name_keepers();
  shortages_.finish();
  for (Pool* each : pools_) {
    if (each->reserve) set_reserve(*each, each->reserve->bytes);
  }
}

void Ledger::listen(const std::function<BlockListener(const Pool&)>& make) {
  for (Pool* each : pools_) each->ledger.listen(make(*each));
}

std::uint64_t Ledger::device_bytes() const {
  std::uint64_t bytes = 0;
  for (const Pool* each : pools_) {
    if (each->info.is_device_memory()) bytes += each->ledger.now().live.bytes;
  }
  return bytes;
}

void Ledger::apply_rare(const Event& event) {
  switch (event.kind) {
    case EventKind::restore:
      pool(event.pool).ledger.restore(event.address);
      break;
    case EventKind::remap:
      if (remapping_.erase(event.thread) == 0) break;
      [[fallthrough]];
    case EventKind::map:
      shortages_.note_success(pool(event.pool), event);
      pool(event.pool).ledger.map(event);
      end_window(pool(event.pool), event);
      break;
    case EventKind::unmap:
      remapping_.erase(event.thread);
      for (Pool* each : pools_) {
        if (each->ledger.unmap(event.address, event.value)) remapping_.insert(event.thread);
      }
      break;
    case EventKind::pause:
      paused_ = true;
      releases_.settle_all();
      for (Pool* each : pools_) each->ledger.pause();
      break;
    case EventKind::resume:
      paused_ = false;
      resumed_ = true;
      timeline_.abandon_ranges();
      releases_.clear();
      watches_.forget_blocks();
      for (Pool* each : pools_) {
        each->ledger.resume();
        each->course.restart_windows(each->ledger);
      }
      break;
    case EventKind::checkpoint:
      announce_blocks();
      break;
    case EventKind::teardown:
      ended_ = true;
      for (Pool* each : pools_) each->ledger.mark_end();
      break;
    case EventKind::resident:
      sample(event);
      break;
    case EventKind::heap_scan:
      scanned_ = true;
      break;
    case EventKind::unreachable:
      mark_unreachable(event);
      break;
    case EventKind::step:
    case EventKind::mark:
    case EventKind::range_begin:
    case EventKind::range_end:
      annotate(event);
      break;
    case EventKind::search_begin:
    case EventKind::search_end:
    case EventKind::held:
    case EventKind::role:
    case EventKind::in_module:
    case EventKind::module_name:
    case EventKind::owner:
      searches_.add(pools_, event);
      shortages_.note_search(event);
      break;
    case EventKind::outcome:
      releases_.conclude(event);
      break;
    case EventKind::detach:
      releases_.detach(event);
      break;
    case EventKind::watch:
    case EventKind::watch_end:
    case EventKind::change:
    case EventKind::change_extent:
      watches_.add(pools_, event);
      break;
    case EventKind::operator_begin:
    case EventKind::operator_end:
    case EventKind::use:
    case EventKind::compiled_code:
    case EventKind::read:
    case EventKind::write:
      break;
    default:
      if (trace::is_point_event(event.kind) || trace::is_check_event(event.kind)) break;
      apply_to_device(pool(event.pool), event);
  }
}

void Ledger::apply_to_device(Pool& owner, const Event& event) {
  switch (event.kind) {
    case EventKind::create:
      releases_.make_way(owner, event);
      releases_.forget(event.address);
      shortages_.note_success(owner, event);
      owner.ledger.create(event);
      end_window(owner, event);
      break;
    case EventKind::release:
      releases_.begin(owner, event);
      break;
    case EventKind::retain:
      releases_.retain(owner, event.address);
      break;
    case EventKind::attach:
      releases_.attach(owner, event);
      break;
    case EventKind::reset:
      for (Pool* each : releases_.family_of(owner)) {
        if (each == &owner || !each->info.is_device_memory()) each->ledger.doubt_live_blocks();
      }
      break;
    case EventKind::out_of_memory:
      shortages_.add(owner, event, pools_, last_);
      break;
    case EventKind::reserved:
      set_reserve(owner, event.value);
      break;
    case EventKind::heap_begin:
      begin_heap(owner, event);
      break;
    case EventKind::heap_end:
      end_heap(owner, event);
      break;
    case EventKind::permit:
      ++owner.permission_changes;
      break;
    case EventKind::device_usage:
      shortages_.note_usage(owner, event);
      if (owner.fullest && owner.fullest->used >= event.value) break;
      owner.fullest = {event.time, event.value, event.address, owner.ledger.now().live.bytes};
      break;
    default:
      owner.work.add(event);
  }
}

void Ledger::annotate(const Event& event) {
  if (event.kind != EventKind::step) timeline_.add(event, {host_bytes(), device_bytes()});
  if (event.kind == EventKind::mark) {
    if (!deadlines_ || context_.catalog == nullptr) return;
    deadlines_->add_mark(pools_, context_.catalog->text(static_cast<StringId>(event.value)));
    return;
  }
  const Steps::Change change = steps_.add(event);
  if (change.restarted) {
    for (Pool* each : pools_) each->course.forget_steps();
  }
  if (change.ended) end_step(event.time);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the pool is part of the ledger.
void Ledger::end_window(Pool& owner, const Event& event) {
  if (!owner.course.is_window_due(owner.ledger) || ended_) return;
  if (context_.origins != nullptr && context_.origins->outline(event.stack).importing) {
    owner.course.restart_windows(owner.ledger);
  } else {
    owner.course.end_window(owner.ledger, event.time);
  }
}

void Ledger::end_step(std::uint64_t time) {
  const std::uint64_t step = steps_.completed();
  for (Pool* each : pools_) {
    each->course.end_step(each->ledger, step, selection_, time);
    if (selection_.is_all()) continue;
    each->ledger.follow_peak(selection_.includes(step + 1), time);
    if (step >= selection_.last()) each->ledger.mark_end();
  }
}

void Ledger::sample(const Event& event) {
  // Teardown frees blocks that stay resident, which would pass for unexplained.
  if (paused_ || ended_) return;
  ResidentAccount account{event.time, event.value, event.address, host_bytes()};
  // Only `host` maps anonymous memory. Other pools' mappings are files, and counted as such.
  for (const Pool* each : host_pools_) {
    if (each->info.name != "host") account.recorded -= each->ledger.mapped_bytes();
  }
  if (!highest_ || account.total > highest_->total) highest_ = account;
  last_ = account;
}

void Ledger::mark_unreachable(const Event& event) {
  Pool& owner = pool(event.pool);
  const auto* entry = owner.ledger.table().containing(event.address);
  if (entry == nullptr || !entry->block.is_live()) return;
  const Block& block = entry->block;
  Unreachable& site = owner.unreachable[owner.ledger.stack_of(block)];
  (block.state == Block::State::mapping ? site.mappings : site.blocks) += {1, block.size};
}

}  // namespace accelscope::memory
