#include "memory/shortages.h"

#include <algorithm>

namespace accelscope::memory {

void Shortages::add(Pool& pool, const trace::Event& failure) {
  // The parent's failures were steps towards this one.
  std::erase_if(open_, [&](const Open& each) {
    if (each.thread != failure.thread || each.pool->info.name != pool.info.parent) return false;
    each.pool->shortages[each.stack].count -= each.count;
    return true;
  });

  Shortage& shortage = pool.shortages[failure.stack];
  ++shortage.count;
  shortage.bytes = failure.value;
  shortage.live = pool.ledger.now().live;
  if (pool.reserve) shortage.reserved = pool.reserve->bytes;

  const auto same = std::ranges::find_if(open_, [&](const Open& each) {
    return each.pool == &pool && each.thread == failure.thread && each.stack == failure.stack &&
           each.bytes == failure.value;
  });
  if (same != open_.end()) {
    ++same->count;
    return;
  }
  constexpr std::size_t most_open = 64;
  if (open_.size() == most_open) open_.erase(open_.begin());
  open_.push_back({&pool, failure.thread, failure.stack, failure.value, 1});
}

void Shortages::close(const Pool& pool, const trace::Event& acquisition) {
  std::erase_if(open_, [&](const Open& each) {
    if (each.pool != &pool || each.thread != acquisition.thread) return false;
    if (each.bytes == 0 || acquisition.value < each.bytes) return false;
    each.pool->shortages[each.stack].retried += each.count;
    return true;
  });
}

}  // namespace accelscope::memory
