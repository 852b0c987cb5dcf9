#include "check/access/ordering.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <stdexcept>
#include <utility>

namespace accelscope::check::access {
namespace {

// The entries of a vector clock: one for each thread, each warp and the block as a whole.
constexpr std::uint64_t thread_key(BlockId block, ThreadId thread) {
  return (std::uint64_t{block} << 32U) + thread;
}
constexpr std::uint64_t warp_key(BlockId block, ThreadId thread) {
  return thread_key(block, max_threads + 1 + (thread / warp_threads));
}
constexpr std::uint64_t block_key(BlockId block) { return thread_key(block, max_threads); }

void for_each_thread(ThreadId first, std::uint32_t lanes, auto visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(first + std::countr_zero(lanes));
}

}  // namespace

void Ordering::Knowledge::add(Signal signal) {
  if (signal == Signal::none) return;
  heads.push_back(signal);
  frontier.push_back(signal);
  std::ranges::push_heap(frontier);
}

std::uint64_t Ordering::tick() {
  if (now_ == Stamp::max_time) throw std::length_error("the launch synchronises too often");
  return ++now_;
}

void Ordering::enter(BlockId block) {
  turn_began_ = tick();
  turns_.push_back({now_, block});
  const auto [entry, is_new] = blocks_.try_emplace(block);
  block_ = &entry->second;
  block_->id = block;
  if (is_new) block_->started = now_;
}

void Ordering::leave() {
  const BlockId id = std::exchange(block_, nullptr)->id;
  blocks_.erase(id);
}

BlockId Ordering::block_of(Stamp stamp) const {
  return std::prev(std::ranges::upper_bound(turns_, stamp.time(), {}, &Turn::began))->block;
}

void Ordering::block_barrier() {
  block_->floor = tick();
  if (block_->own.empty()) return;
  std::vector<Signal> heads = std::exchange(block_->shared.heads, {});
  for (const auto& [thread, knowledge] : block_->own) {
    heads.insert(heads.end(), knowledge.heads.begin(), knowledge.heads.end());
  }
  block_->own.clear();
  block_->shared.add(join_all(std::move(heads)));
}

void Ordering::join_lanes(ThreadId first, std::uint32_t lanes) {
  std::vector<LaneFloors>& floors = block_->lane_floors;
  if (floors.size() < first + warp_threads) floors.resize(first + warp_threads);
  LaneFloors joined{};
  for_each_thread(first, lanes, [&](ThreadId thread) {
    for (ThreadId lane = 0; lane < warp_threads; ++lane)
      joined[lane] = std::max(joined[lane], floors[thread][lane]);
  });
  tick();
  for_each_thread(0, lanes, [&](ThreadId lane) { joined[lane] = now_; });
  for_each_thread(first, lanes, [&](ThreadId thread) { floors[thread] = joined; });
}

void Ordering::warp_barrier(std::uint32_t warp, std::uint32_t lanes) {
  const ThreadId first = warp * warp_threads;
  if (lanes == ~std::uint32_t{0}) {
    block_->warp_floors.at(warp) = tick();
  } else {
    join_lanes(first, lanes);
  }
  if (block_->own.empty()) return;

  std::vector<Signal> heads;
  for_each_thread(first, lanes, [&](ThreadId thread) {
    const auto own = block_->own.find(thread);
    if (own != block_->own.end())
      heads.insert(heads.end(), own->second.heads.begin(), own->second.heads.end());
  });
  std::ranges::sort(heads);
  heads.erase(std::ranges::unique(heads).begin(), heads.end());
  const Signal all = join_all(std::move(heads));
  if (all == Signal::none) return;
  for_each_thread(first, lanes, [&](ThreadId thread) {
    Knowledge& own = block_->own[thread];
    if (own.heads.size() == 1 && own.heads.front() == all) return;
    own.heads.clear();
    own.add(all);
  });
}

void Ordering::grid_barrier() { grid_floor_ = tick(); }

void Ordering::let_overlap(ThreadId pipe) {
  if (pipe >= max_pipes) throw std::out_of_range("a block has at most 16 pipes");
  overlapping_ |= 1U << pipe;
}

void Ordering::drain(ThreadId pipe) { block_->drained.at(pipe) = tick(); }

Signal Ordering::add_node(Node node, std::vector<Signal> parents) {
  if (nodes_.size() == UINT32_MAX) throw std::length_error("the launch synchronises too often");
  std::ranges::sort(parents);
  node.made = now_;
  node.first_parent = parents_.size();
  std::ranges::unique_copy(parents, std::back_inserter(parents_));
  node.parents = parents_.size() - node.first_parent;
  nodes_.push_back(node);
  return static_cast<Signal>(nodes_.size());
}

Signal Ordering::join_all(std::vector<Signal> signals) {
  if (signals.size() <= 1) return signals.empty() ? Signal::none : signals.front();
  return add_node({}, std::move(signals));
}

Signal Ordering::join(Signal first, Signal second) {
  if (first == Signal::none || second == Signal::none || first == second) {
    return std::max(first, second);
  }
  return add_node({}, {first, second});
}

Signal Ordering::release(ThreadId thread) {
  tick();
  Knowledge& own = block_->own[thread];
  std::vector<Signal> parents = std::move(own.heads);
  parents.insert(parents.end(), block_->shared.heads.begin(), block_->shared.heads.end());
  const std::uint64_t warp_floor = block_->warp_floors.at(thread / warp_threads);
  for (ThreadId lane = 0; thread < block_->lane_floors.size() && lane < warp_threads; ++lane) {
    const std::uint64_t floor = block_->lane_floors[thread][lane];
    if (floor <= std::max(warp_floor, block_->floor)) continue;
    const ThreadId other = (thread / warp_threads * warp_threads) + lane;
    parents.push_back(add_node(
        {.is_release = true, .block = block_->id, .thread = other, .thread_floor = floor}, {}));
  }
  const Signal signal = add_node({.is_release = true,
                                  .block = block_->id,
                                  .thread = thread,
                                  .thread_floor = now_,
                                  .warp_floor = warp_floor,
                                  .block_floor = block_->floor},
                                 std::move(parents));
  own.heads = {signal};
  return signal;
}

void Ordering::acquire(ThreadId thread, Signal signal) {
  if (signal == Signal::none) return;
  // The lanes of one atomic meet the same few signals again and again.
  const Stamp acquirer(turn_began_, thread, 0);
  if (std::exchange(nodes_.at(row(signal) - 1).acquirer, acquirer) != acquirer) {
    block_->own[thread].add(signal);
  }
}

bool Ordering::was_signalled(Stamp earlier, ThreadId thread) {
  const BlockId block = block_of(earlier);
  if (knows(block_->shared, earlier, block)) return true;
  const auto own = block_->own.find(thread);
  return own != block_->own.end() && knows(own->second, earlier, block);
}

bool Ordering::knows(Knowledge& knowledge, Stamp earlier, BlockId block) {
  const auto is_past = [&](std::uint64_t key) {
    const auto entry = knowledge.clock.find(key);
    return entry != knowledge.clock.end() && entry->second > earlier.time();
  };
  while (!is_past(thread_key(block, earlier.thread())) &&
         !is_past(warp_key(block, earlier.thread())) && !is_past(block_key(block))) {
    // A node knows nothing of what came after it.
    if (knowledge.frontier.empty() ||
        nodes_[row(knowledge.frontier.front()) - 1].made <= earlier.time()) {
      return false;
    }
    learn_latest(knowledge);
  }
  return true;
}

void Ordering::learn_latest(Knowledge& knowledge) {
  std::ranges::pop_heap(knowledge.frontier);
  const Signal latest = knowledge.frontier.back();
  knowledge.frontier.pop_back();
  if (!knowledge.visited.insert(latest).second) return;

  const Node& node = nodes_[row(latest) - 1];
  const auto raise = [&](std::uint64_t key, std::uint64_t time) {
    if (time != 0) knowledge.clock[key] = std::max(knowledge.clock[key], time);
  };
  if (node.is_release) {
    raise(thread_key(node.block, node.thread), node.thread_floor);
    raise(warp_key(node.block, node.thread), node.warp_floor);
    raise(block_key(node.block), node.block_floor);
  }
  for (const Signal parent : std::span(parents_).subspan(node.first_parent, node.parents)) {
    knowledge.frontier.push_back(parent);
    std::ranges::push_heap(knowledge.frontier);
  }
}

}  // namespace accelscope::check::access
