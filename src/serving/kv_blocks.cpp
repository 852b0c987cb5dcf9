#include "serving/kv_blocks.h"

#include <algorithm>

namespace accelscope::serving {

using trace::EventKind;

/// Above every real address, so that a label finds no block of another pool. A request has 1 TiB,
/// and the cache, whose tokens are numbered on and on, as much as all of them.
Address KvBlocks::address_of(std::uint32_t holder, std::uint64_t token) const {
  constexpr Address half = Address{1} << 61U;
  const Address offset = (Address{holder} << 40U) + token * token_bytes_;
  return (holder == cache ? 2 * half : 3 * half) + offset % half;
}

std::uint64_t KvBlocks::held_by(std::uint32_t holder) const {
  const auto found = holdings_.find(holder);
  return found == holdings_.end() ? 0 : found->second.end - found->second.first;
}

void KvBlocks::emit(EventKind kind, Address address, std::uint64_t value, std::uint64_t time) {
  events.push_back({.time = time, .address = address, .value = value, .pool = pool_, .kind = kind});
}

void KvBlocks::set_size(std::uint64_t total_tokens, std::uint64_t token_bytes, std::uint64_t time) {
  if (pool_ == PoolId::none || token_bytes == 0 || total_tokens == total_) return;
  total_ = total_tokens;
  if (token_bytes_ == 0) token_bytes_ = token_bytes;
  emit(EventKind::reserved, 0, total_ * token_bytes_, time);
}

void KvBlocks::take(std::uint32_t holder, StringId label, std::uint64_t tokens,
                    std::uint64_t time) {
  if (token_bytes_ == 0 || tokens == 0) return;
  // Evictions are not recorded, but at least this many must have gone.
  if (holder != cache && held_ + tokens > total_) give_back(cache, held_ + tokens - total_, time);
  holdings_[holder].label = label;
  add_block(holder, tokens, time);
}

void KvBlocks::add_block(std::uint32_t holder, std::uint64_t tokens, std::uint64_t time) {
  Holding& holding = holdings_[holder];
  holding.blocks.push_back(static_cast<std::uint32_t>(tokens));
  emit(EventKind::allocate, address_of(holder, holding.end), tokens * token_bytes_, time);
  holding.end += tokens;
  held_ += tokens;
}

void KvBlocks::give_back(std::uint32_t holder, std::uint64_t tokens, std::uint64_t time) {
  const auto found = holdings_.find(holder);
  if (found == holdings_.end()) return;
  Holding& holding = found->second;
  while (tokens != 0 && !holding.blocks.empty()) {
    const std::uint32_t block = holding.blocks.front();
    holding.blocks.pop_front();
    emit(EventKind::free, address_of(holder, holding.first), 0, time);
    holding.first += block;
    held_ -= block;
    if (block > tokens) return add_block(holder, block - tokens, time);
    tokens -= block;
  }
  if (holding.blocks.empty()) holdings_.erase(found);
}

void KvBlocks::pass_to_cache(std::uint32_t holder, std::uint64_t tokens, std::uint64_t time) {
  tokens = std::min(tokens, held_by(holder));
  give_back(holder, tokens, time);
  take(cache, cache_label_, tokens, time);
}

void KvBlocks::set_free(std::uint64_t tokens, std::uint64_t time) {
  const std::uint64_t used = total_ - std::min(total_, tokens);
  if (used > held_) take(cache, cache_label_, used - held_, time);
  if (used < held_) give_back(cache, held_ - used, time);
}

void KvBlocks::label_at_peak(std::uint64_t time) {
  if (held_ <= peak_) return;
  peak_ = held_;
  label(time);
}

void KvBlocks::label(std::uint64_t time) {
  for (auto& [holder, holding] : holdings_) {
    std::uint64_t token = holding.end;
    for (auto block = holding.blocks.rbegin();
         block != holding.blocks.rend() && token > holding.labelled; ++block) {
      token -= *block;
      emit(EventKind::owner, address_of(holder, token), row(holding.label), time);
    }
    holding.labelled = holding.end;
  }
}

void KvBlocks::forget() {
  holdings_.clear();
  held_ = 0;
}

}  // namespace accelscope::serving
