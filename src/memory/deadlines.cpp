#include "memory/deadlines.h"

#include <algorithm>

namespace accelscope::memory {

void Deadlines::add_mark(std::span<Pool* const> pools, std::string_view name) {
  if (std::ranges::find(marks_, name) == marks_.end()) return;
  Counts now;
  for (const Pool* pool : pools) now.push_back(pool->ledger.now().allocations);
  // In this order one name can play all three parts.
  if (name == marks_[2] && !due_.empty()) check(pools);
  if (name == marks_[1] && opened_) {
    due_.emplace_back(std::move(*opened_), now);
    opened_.reset();
  }
  if (name == marks_[0] && !opened_) opened_ = now;
}

void Deadlines::check(std::span<Pool* const> pools) {
  for (std::size_t index = 0; index < due_.front().first.size(); ++index) {
    Pool& pool = *pools[index];
    for (const auto& [address, block] : pool.ledger.table().live_blocks()) {
      const std::uint64_t birth = pool.ledger.now().allocations - 1 - pool.ledger.age_of(block);
      const auto stretch = std::ranges::upper_bound(
          due_, birth, {}, [&](const auto& each) { return each.second[index]; });
      if (stretch == due_.end() || birth < stretch->first[index]) continue;
      pool.overdue[pool.ledger.stack_of(block)] += {1, block.size};
    }
  }
  due_.clear();
  ++checks_;
}

}  // namespace accelscope::memory
