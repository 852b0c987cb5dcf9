#include "memory/shortages.h"

#include <algorithm>
#include <utility>

#include "memory/scene.h"

namespace accelscope::memory {

void Shortages::add(Pool& pool, const trace::Event& failure, Pools pools,
                    const std::optional<ResidentAccount>& resident) {
  const Pool* parent = parent_of(pool, pools);
  // The parent's failures were steps towards this one.
  std::erase_if(open_, [&](const Open& each) {
    if (each.thread != failure.thread || each.pool != parent) return false;
    each.pool->shortages[each.stack].count -= each.count;
    return true;
  });

  const auto [entry, is_first] = pool.shortages.try_emplace(failure.stack);
  Shortage& shortage = entry->second;
  ++shortage.count;
  shortage.bytes = failure.value;
  shortage.live = pool.ledger.now().live;
  if (pool.reserve) shortage.reserved = pool.reserve->bytes;

  Open open{&pool, failure.thread, failure.stack, failure.value};
  const auto same = std::ranges::find_if(open_, [&](const Open& each) {
    return each.pool == &pool && each.thread == failure.thread && each.stack == failure.stack &&
           each.bytes == failure.value;
  });
  constexpr std::size_t most_open = 64;
  if (same != open_.end()) {
    open.count = same->count;
    open.scene = same->scene;
    open_.erase(same);
  } else if (open_.size() == most_open) {
    // A thread that has failed so often since did not end with it.
    const Open& oldest = open_.front();
    oldest.pool->shortages[oldest.stack].outlived += oldest.count;
    give_up(oldest);
    open_.erase(open_.begin());
  }
  ++open.count;
  open.time = failure.time;

  const Pool& shown = pool_to_explain(pool, pools);
  if (can_afford_scene(pool, shown, is_first)) {
    open.scene = std::make_shared<Scene>(take_scene(shown, pools));
    open.scene->time = failure.time;
    open.scene->request = failure.value;
    open.scene->device = usage_of(parent != nullptr ? *parent : pool);
    if (pool.info.host_memory) open.scene->resident = resident;
    open.awaits_usage = true;
  }
  open_.push_back(std::move(open));
}

/// Scenes may cost a fixed amount, and then a little for each allocation, so that the replay stays
/// linear however often the program fails.
bool Shortages::can_afford_scene(const Pool& failed, const Pool& shown, bool is_first) {
  constexpr std::uint64_t rows_for_free = 2'000'000;
  constexpr std::size_t stacks_for_free = 64;
  const PoolLedger& ledger = shown.ledger;
  std::uint64_t& visited = rows_visited_[&failed];
  if (visited > rows_for_free + 2 * ledger.now().allocations)
    return is_first && failed.shortages.size() <= stacks_for_free;
  visited += ledger.table().entry_count() + ledger.site_count();
  return true;
}

/// The last sample, brought up to date with the blocks that came and went since.
std::optional<DeviceAccount> Shortages::usage_of(const Pool& device) const {
  const auto found = usage_.find(&device);
  if (found == usage_.end()) return std::nullopt;
  const DeviceAccount& sample = found->second;
  const std::uint64_t recorded = device.ledger.now().live.bytes;
  return DeviceAccount{sample.time, std::min(sample.unexplained() + recorded, sample.total),
                       sample.total, recorded};
}

void Shortages::note_usage(const Pool& pool, const trace::Event& sample) {
  usage_[&pool] = {sample.time, sample.value, sample.address, pool.ledger.now().live.bytes};
  for (Open& each : open_) {
    if (each.pool == &pool && each.thread == sample.thread &&
        std::exchange(each.awaits_usage, false)) {
      each.scene->device = usage_of(pool);
    }
  }
}

void Shortages::note_search(const trace::Event& event) {
  if (event.kind == trace::EventKind::search_begin)
    in_snapshot_ = event.value >= static_cast<std::uint64_t>(trace::SearchReason::out_of_memory);
  if (event.kind != trace::EventKind::search_end || !in_snapshot_) return;
  for (const Open& each : open_) {
    if (each.scene && !each.scene->holders) add_search(*each.scene);
  }
}

void Shortages::follow(const Pool& pool, const trace::Event& acquisition) {
  const bool is_work = pool.info.name != "host";
  for (Open& each : open_) {
    each.followed = each.followed || is_work;
    if (each.pool == &pool) each.awaits_usage = false;
  }
  for (auto each = open_.begin(); each != open_.end();) {
    const bool ends =
        each->pool == &pool && each->thread == acquisition.thread && ends_with(*each, acquisition);
    each = ends ? open_.erase(each) : each + 1;
  }
}

/// Whether a block that the thread got from the same pool shows what came of its failure.
bool Shortages::ends_with(Open& open, const trace::Event& acquisition) {
  constexpr std::uint64_t longest_death = 5'000'000'000;
  constexpr std::uint64_t most_bytes_to_die = std::uint64_t{64} << 20U;
  Shortage& shortage = open.pool->shortages[open.stack];
  // Python may need an arena for the exception, on the very line that failed.
  const bool is_arena =
      acquisition.kind == trace::EventKind::map && acquisition.value == trace::arena_bytes;
  const bool same_call =
      acquisition.stack == open.stack && open.stack != StackId::none && !is_arena;
  // A dying program allocates on the host too, to unwind and to say why.
  const bool on_host = open.pool->info.name == "host";
  if (open.bytes != 0 && acquisition.value >= open.bytes && (same_call || !on_host)) {
    shortage.retried += open.count;
    return true;
  }
  open.bytes_since += acquisition.value;
  if (!same_call && acquisition.time < open.time + longest_death &&
      !(on_host && open.bytes_since >= most_bytes_to_die)) {
    return false;
  }
  shortage.outlived += open.count;
  give_up(open);
  return true;
}

void Shortages::give_up(const Open& open) {
  Shortage& shortage = open.pool->shortages[open.stack];
  shortage.followed = open.followed;
  if (open.scene) shortage.scene = open.scene;
}

void Shortages::finish() { std::ranges::for_each(std::exchange(open_, {}), give_up); }

}  // namespace accelscope::memory
