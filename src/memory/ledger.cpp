#include "memory/ledger.h"

namespace accelscope::memory {
namespace {

using trace::Event;
using trace::EventKind;

constexpr std::uint32_t max_pool_id = 4096;

Coverage coverage_of(const trace::PoolInfo& pool, const trace::ProcessInfo& process) {
  if (process.has_holes || !pool.bypass.empty()) return Coverage::patchy;
  return process.forked ? Coverage::recent : Coverage::whole;
}

}  // namespace

Ledger::Ledger(const trace::ProcessInfo& process) {
  for (const trace::PoolInfo& info : process.pools) {
    Pool& declared = pool(info.id);
    declared = {info, PoolLedger(coverage_of(info, process)), {}};
    if (info.host_memory) host_pools_.push_back(&declared);
  }
}

/// Events name such a pool only in a damaged trace, or when a program invents a handle.
Ledger::Pool& Ledger::undeclared_pool(PoolId id) {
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

std::vector<const Ledger::Pool*> Ledger::pools() const { return {pools_.begin(), pools_.end()}; }

void Ledger::apply(std::span<const Event> events) {
  event_count_ += events.size();
  // With many blocks live, nearly every event misses the cache. The busiest pool is fetched ahead.
  constexpr std::ptrdiff_t lead = 12;
  const auto largest = std::ranges::max_element(
      pools_, {}, [](const Pool* each) { return each->ledger.table().entry_count(); });
  const BlockTable* crowded =
      largest != pools_.end() && (*largest)->ledger.table().entry_count() > 8192
          ? &(*largest)->ledger.table()
          : nullptr;
  for (const Event& event : events) {
    if (crowded != nullptr && events.data() + events.size() - &event > lead)
      crowded->prefetch((&event)[lead].address);
    if (event.kind == EventKind::free) {
      pool(event.pool).ledger.free(event);
      continue;
    }
    if (event.kind == EventKind::allocate) [[likely]] {
      pool(event.pool).ledger.allocate(event);
    } else {
      apply_rare(event);
    }
    peak_bytes_ = std::max(peak_bytes_, host_bytes());
  }
}

void Ledger::apply_rare(const Event& event) {
  switch (event.kind) {
    case EventKind::allocate:
    case EventKind::free:
      break;
    case EventKind::restore:
      pool(event.pool).ledger.restore(event.address);
      break;
    case EventKind::remap:
      if (remapping_.erase(event.thread) == 0) break;
      [[fallthrough]];
    case EventKind::map:
      pool(event.pool).ledger.map(event);
      break;
    case EventKind::unmap:
      remapping_.erase(event.thread);
      for (Pool* each : pools_) {
        if (each->ledger.unmap(event.address, event.value)) remapping_.insert(event.thread);
      }
      break;
    case EventKind::pause:
      paused_ = true;
      for (Pool* each : pools_) each->ledger.pause();
      break;
    case EventKind::resume:
      paused_ = false;
      resumed_ = true;
      timeline_.abandon_ranges();
      for (Pool* each : pools_) each->ledger.resume();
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
      timeline_.add(event, host_bytes());
      break;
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
