#include "check/block_tree.h"

#include <algorithm>

namespace accelscope::check {
namespace {

using Node = BlockTree::Node;

/// How many of the latest freed blocks are always remembered.
constexpr std::uint64_t kept_tombstones = 1U << 16U;

bool may_hold(const Block& outer, const Block& inner) {
  if (!outer.live || !outer.range.contains(inner.range)) return false;
  if (is_allocation(inner.source))
    return inner.source == Source::runtime && outer.source == Source::driver;
  return inner.source != Source::region || outer.source != Source::region ||
         outer.pool != inner.pool;
}

bool may_replace(const Block& fresh, const Block& old) {
  const auto rank = [](Source source) {
    return std::clamp(source, Source::mapping, Source::region);
  };
  return !old.live || rank(fresh.source) <= rank(old.source);
}

bool has_children(const Node& node) { return node.inside && !node.inside->children.empty(); }

struct Visit {
  const Node* node;
  Range range;
  Permission around;
};

/// The part of one block that has one permission.
void split_run(const Node& node, Range run, Permission permission, std::vector<Visit>& pending,
               std::vector<LaunchRange>& parts) {
  const auto add_own = [&](Range gap) {
    if (gap.bytes != 0 && node.block.source != Source::heap)
      parts.push_back({gap.start, gap.bytes, permission});
  };
  Address at = run.start;
  if (node.inside) {
    const BlockTree::Siblings& children = node.inside->children;
    for (auto child = BlockTree::first_in(children, run);
         child != children.end() && child->first < run.end(); ++child) {
      const Range covered = child->second->block.range.within(run);
      add_own(Range::between(at, covered.start));
      pending.push_back({child->second.get(), covered, permission});
      at = covered.end();
    }
  }
  add_own(Range::between(at, run.end()));
}

}  // namespace

BlockTree::Siblings::const_iterator BlockTree::first_in(const Siblings& siblings, Range range) {
  const auto after = siblings.upper_bound(range.start);
  if (after == siblings.begin()) return after;
  const auto before = std::prev(after);
  return before->second->block.range.contains(range.start) ? before : after;
}

Node* BlockTree::holder_in(const Siblings& siblings, Address address) const {
  if (&siblings == &outermost_) {
    if (const auto starting = by_start_.find(address); starting != by_start_.end())
      return starting->second;
  }
  const auto found = first_in(siblings, {address});
  return found != siblings.end() && found->first <= address ? found->second.get() : nullptr;
}

BlockTree::Path BlockTree::path_to(Address address) const {
  Path path;
  for (const Siblings* level = &outermost_; level != nullptr;) {
    Node* node = holder_in(*level, address);
    if (node == nullptr) break;
    path.nodes.at(path.size++) = node;
    level = node->block.live && node->inside ? &node->inside->children : nullptr;
  }
  return path;
}

bool BlockTree::make_room(Siblings& siblings, Node& fresh) {
  const Range range = fresh.block.range;
  std::vector<Address> overlapped;
  for (auto old = first_in(siblings, range); old != siblings.end() && old->first < range.end();
       ++old) {
    if (!may_replace(fresh.block, old->second->block)) return false;
    overlapped.push_back(old->first);
  }
  for (const Address start : overlapped) {
    std::unique_ptr<Node> old = std::move(siblings.extract(start).mapped());
    if (&siblings == &outermost_) by_start_.erase(start);
    if (&siblings == &outermost_ && !old->block.live) --freed_outermost_;
    // A pool may tell of its blocks before it tells of their heap.
    const bool adopted = old->block.live && !is_allocation(fresh.block.source) &&
                         may_hold(fresh.block, old->block) && !has_children(*old);
    if (adopted) fresh.open().children.emplace(start, std::move(old));
  }
  return true;
}

tl::expected<Block, Refusal> BlockTree::add(const Block& block) {
  if (block.range.start == 0 || block.range.bytes == 0) return tl::unexpected(Refusal::empty);
  if (block.range.wraps()) return tl::unexpected(Refusal::wraps);
  Node* parent = nullptr;
  std::size_t depth = 1;
  for (Node* node : path_to(block.range.start)) {
    if (!may_hold(node->block, block)) break;
    if (node->block.source == block.source && node->block.range == block.range &&
        block.source != Source::region) {
      if (is_always_declared(block.source)) ++node->references;
      return node->block;
    }
    parent = node;
    ++depth;
  }
  if (depth >= max_depth) return tl::unexpected(Refusal::too_deep);
  if (parent == nullptr && block.source == Source::heap) return tl::unexpected(Refusal::outside);

  auto fresh = std::make_unique<Node>(Node{block});
  Siblings& siblings = parent != nullptr ? parent->open().children : outermost_;
  if (!make_room(siblings, *fresh)) return tl::unexpected(Refusal::outside);
  if (parent != nullptr) parent->block.follows_contents = false;
  if (is_always_declared(block.source)) always_declared_.insert(block.range);
  if (parent == nullptr) by_start_.emplace(block.range.start, fresh.get());
  siblings.emplace(block.range.start, std::move(fresh));
  return block;
}

void BlockTree::free(const Path& path, StackId stack) {
  Node& node = *path.innermost();
  if (--node.references != 0) return;
  Node* parent = path.size > 1 ? path.nodes.at(path.size - 2) : nullptr;
  const Block block = node.block;
  if (is_always_declared(block.source)) always_declared_.erase(block.range);
  // Outside a heap the bytes go back to the block around them, and are valid again.
  const bool leaves_a_hole =
      block.source != Source::heap &&
      (is_allocation(block.source) || parent == nullptr || parent->block.source == Source::heap);
  if (!leaves_a_hole) {
    parent->inside->children.erase(block.range.start);
    return;
  }
  node.block.live = false;
  node.block.freed = stack;
  node.inside.reset();
  node.freed_as = ++frees_;
  if (parent == nullptr && ++freed_outermost_ > live_outermost() + 2 * kept_tombstones)
    drop_old_tombstones();
}

void BlockTree::drop_old_tombstones() {
  Siblings kept;
  by_start_.clear();
  for (auto& [start, node] : outermost_) {
    if (node->block.live || node->freed_as + kept_tombstones > frees_) {
      by_start_.emplace(start, node.get());
      kept.emplace_hint(kept.end(), start, std::move(node));
    } else {
      node.reset();
      --freed_outermost_;
    }
  }
  outermost_ = std::move(kept);
}

void BlockTree::forget(Range range, bool only_freed) {
  const auto first = first_in(outermost_, range);
  if (first == outermost_.end()) return;
  for (auto old = outermost_.find(first->first);
       old != outermost_.end() && old->first < range.end();) {
    const bool live = old->second->block.live;
    if (live && only_freed) {
      ++old;
      continue;
    }
    if (!live) --freed_outermost_;
    by_start_.erase(old->first);
    old = outermost_.erase(old);
  }
}

void BlockTree::collect_valid(Range range, std::vector<LaunchRange>& parts) const {
  std::vector<Visit> pending;
  for (auto root = first_in(outermost_, range);
       root != outermost_.end() && root->first < range.end(); ++root) {
    pending.push_back({root->second.get(), root->second->block.range.within(range), read_write});
  }
  while (!pending.empty()) {
    const Visit visit = pending.back();
    pending.pop_back();
    const Node& node = *visit.node;
    if (!node.block.live) continue;
    const auto split = [&](Range run, Permission own) {
      split_run(node, run, own & (visit.around | shareable), pending, parts);
    };
    if (node.inside) {
      node.inside->permissions.for_each(visit.range, split);
    } else {
      split(visit.range, read_write);
    }
  }
}

std::optional<Block> BlockTree::nearest(const Node* parent, Address address) const {
  if (parent != nullptr && !parent->inside) return std::nullopt;
  const Siblings& siblings = parent != nullptr ? parent->inside->children : outermost_;
  const auto after = siblings.upper_bound(address);
  const auto live_block = [](const Node& node) { return node.block.live ? &node.block : nullptr; };
  const Block* next = after != siblings.end() ? live_block(*after->second) : nullptr;
  const Block* last = after != siblings.begin() ? live_block(*std::prev(after)->second) : nullptr;
  if (last != nullptr &&
      (next == nullptr || address - last->range.end() <= next->range.start - address))
    return *last;
  return next != nullptr ? std::optional(*next) : std::nullopt;
}

}  // namespace accelscope::check
