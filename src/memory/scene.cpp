#include "memory/scene.h"

#include <algorithm>

namespace accelscope::memory {
namespace {

constexpr std::size_t most_blocks = 10;

std::uint64_t live_bytes(const Pool& pool) { return pool.ledger.now().live.bytes; }

template <class Rank>
std::vector<Scene::Block> first_by(const std::vector<PlacedBlock>& blocks, const PoolLedger& ledger,
                                   Rank rank) {
  std::vector<PlacedBlock> best(std::min(most_blocks, blocks.size()));
  std::ranges::partial_sort_copy(blocks, best, {}, rank, rank);
  std::vector<Scene::Block> rows;
  rows.reserve(best.size());
  for (const auto& [address, block] : best) rows.push_back({ledger.stack_of(block), block.size});
  return rows;
}

/// Sizes by address. Memory that is mapped from handles has no segments to speak of.
std::map<Address, std::uint64_t> segments_of(const Pool& pool, const Pool* parent) {
  if (!pool.heaps.empty() || parent == nullptr) return pool.heaps;
  std::map<Address, std::uint64_t> segments;
  for (const auto& [address, block] : parent->ledger.table().live_blocks()) {
    if (!block.is_handle) segments.emplace_hint(segments.end(), address, block.size);
  }
  return segments;
}

void find_gaps(Scene& scene, const std::vector<PlacedBlock>& blocks, const Pool* parent) {
  const Pool& pool = *scene.pool;
  std::uint64_t known_bytes = 0;
  std::uint64_t largest_gap = 0;
  for (const auto& [start, size] : segments_of(pool, parent)) {
    const Address end = start + std::min(size, ~start);
    const std::span inside(std::ranges::lower_bound(blocks, start, {}, &PlacedBlock::address),
                           std::ranges::lower_bound(blocks, end, {}, &PlacedBlock::address));
    // An empty block of the parent may be anyone's.
    if (inside.empty() && pool.heaps.empty()) continue;
    known_bytes += size;
    std::uint64_t free_bytes = 0;
    Address reached = start;
    const auto pass_to = [&](Address next) {
      const std::uint64_t gap = next - std::min(next, reached);
      free_bytes += gap;
      largest_gap = std::max(largest_gap, gap);
    };
    for (const auto& [address, block] : inside) {
      pass_to(address);
      reached = address + block.size;
    }
    pass_to(end);
    if (free_bytes == 0) continue;
    for (const auto& [address, block] : inside) {
      Scene::Pin& pin = scene.pins[pool.ledger.stack_of(block)];
      pin.usage += {1, block.size};
      pin.pinned_bytes += free_bytes / inside.size();
    }
  }
  if (known_bytes != 0 && known_bytes >= scene.reserved) scene.largest_gap = largest_gap;
}

bool is_tagged(const Portion& portion) {
  const Tag& tag = portion.tag;
  return tag.role != Role::other || tag.module != StringId::none || tag.owner != StringId::none;
}

std::map<StackId, std::uint64_t> tagged_bytes(const std::vector<Portion>& portions) {
  std::map<StackId, std::uint64_t> bytes;
  for (const Portion& portion : portions) {
    if (is_tagged(portion)) bytes[portion.stack] += portion.bytes;
  }
  return bytes;
}

}  // namespace

const Pool* parent_of(const Pool& pool, Pools pools) {
  const auto found = std::ranges::find_if(pools, [&](const Pool* each) {
    return each->info.name == pool.info.parent && each->info.device == pool.info.device;
  });
  return found == pools.end() ? nullptr : *found;
}

const Pool& pool_to_explain(const Pool& failed, Pools pools) {
  // Importing a framework puts up to about this much in `host`, and explains nothing.
  constexpr std::uint64_t imports = std::uint64_t{256} << 20U;
  for (const Pool* other : pools) {
    if (failed.info.host_memory && other->info.host_memory) {
      if (live_bytes(*other) > live_bytes(failed) + (other->info.name == "host" ? imports : 0))
        return *other;
    } else if (other->reserve && other->reserve->bytes > live_bytes(failed) / 2 &&
               parent_of(*other, pools) == &failed) {
      return *other;
    }
  }
  return failed;  // NOLINT(bugprone-return-const-ref-from-parameter): the ledger owns it.
}

Scene take_scene(const Pool& pool, Pools pools) {
  const PoolLedger& ledger = pool.ledger;
  const std::vector<PlacedBlock> blocks = ledger.table().live_blocks();
  const auto age = [&](const PlacedBlock& each) { return ledger.age_of(each.block); };
  const auto smallness = [&](const PlacedBlock& each) {
    return std::pair(~each.block.size, age(each));
  };
  Scene scene{.pool = &pool,
              .live = ledger.now().live,
              .sites = ledger.live_sites(),
              .portions = ledger.portions_now(),
              .largest = first_by(blocks, ledger, smallness),
              .newest = first_by(blocks, ledger, age)};
  if (pool.reserve) {
    scene.reserved = pool.reserve->bytes;
    find_gaps(scene, blocks, parent_of(pool, pools));
  }
  return scene;
}

void add_search(Scene& scene) {
  scene.holders = scene.pool->holders;

  // Unwinding has freed some blocks since, so a site's tags are taken over only where they say
  // more.
  const std::vector<Portion> now = scene.pool->ledger.portions_now();
  auto before = tagged_bytes(scene.portions);
  auto after = tagged_bytes(now);
  std::map<StackId, std::uint64_t> rest;
  for (const auto& [stack, usage] : scene.sites) {
    if (after[stack] > before[stack]) rest[stack] = usage.bytes;
  }
  std::erase_if(scene.portions, [&](const Portion& each) { return rest.contains(each.stack); });
  for (Portion portion : now) {
    const auto left = rest.find(portion.stack);
    if (left == rest.end() || !is_tagged(portion)) continue;
    portion.bytes = std::min(portion.bytes, left->second);
    left->second -= portion.bytes;
    scene.portions.push_back(portion);
  }
  for (const auto& [stack, bytes] : rest)
    scene.portions.push_back({.stack = stack, .bytes = bytes});
}

}  // namespace accelscope::memory
