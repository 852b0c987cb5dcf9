#include "check/address_map.h"

#include <algorithm>
#include <map>

#include "check/block_tree.h"

namespace accelscope::check {
namespace {

using Kind = Verdict::Kind;
using Node = BlockTree::Node;
using Path = BlockTree::Path;

constexpr Range everything{0, UINT64_MAX};

Range range_of(const LaunchRange& range) { return {range.address, range.bytes}; }

Range by_offset(Range range, const Block& block) {
  const Range part = range.within(block.range);
  return {part.start - block.range.start, part.bytes};
}

AddressMap::Freed with_unused(const Node& node) {
  const Range all{0, node.block.range.bytes};
  if (!node.block.follows_contents) return {node.block};
  return {node.block, node.inside ? node.inside->contents.unused(all) : Scatter{0, all.bytes}};
}

template <class Test>
std::optional<AddressMap::Freed> free_innermost(BlockTree& tree, Address start, StackId stack,
                                                Test is_meant) {
  for (Path path = tree.path_to(start); path.size != 0; --path.size) {
    const Block& block = path.innermost()->block;
    if (!block.live || block.range.start != start || !is_meant(block)) continue;
    const AddressMap::Freed freed = with_unused(*path.innermost());
    tree.free(path, stack);
    return freed;
  }
  return std::nullopt;
}

/// How far an access that starts in `block` may go.
Address limit_of(const BlockTree& tree, const Block& block, Address wanted) {
  Address end = block.range.end();
  while (block.source == Source::mapping && end < wanted) {
    const auto next = tree.outermost().find(end);
    if (next == tree.outermost().end()) break;
    const Block& following = next->second->block;
    if (following.source != Source::mapping || !following.live) break;
    end = following.range.end();
  }
  return end;
}

std::uint64_t undeclared_bytes(Range access, const LaunchScope& scope) {
  ByteStates declared;
  for (const auto* list : {&scope.arguments, &scope.granted}) {
    for (const LaunchRange& range : *list) declared.change(range_of(range), 0, 1);
  }
  std::uint64_t bytes = 0;
  declared.for_each(access,
                    [&](Range run, bool is_declared) { bytes += is_declared ? 0 : run.bytes; });
  return bytes;
}

/// For an access that starts in a live block, which is no heap.
void judge(const BlockTree& tree, Range access, Permission needed, Verdict& verdict) {
  const Address limit = limit_of(tree, *verdict.block, access.end());
  std::vector<LaunchRange> parts;
  tree.collect_valid(Range::between(access.start, std::min(limit, access.end())), parts);
  std::uint64_t outside = access.bytes;
  std::uint64_t forbidden = 0;
  for (const LaunchRange& part : parts) {
    outside -= part.bytes;
    if ((part.permission & needed) != needed) forbidden += part.bytes;
  }
  if (outside == 0 && forbidden == 0) return;
  verdict.kind = outside != 0 ? Kind::out_of_bounds : Kind::permission;
  verdict.bad_bytes = outside != 0 ? outside : forbidden;
}

std::vector<LaunchRange> joined(const std::vector<LaunchRange>& parts) {
  ByteStates permissions;
  for (const LaunchRange& part : parts) permissions.change(range_of(part), 0, part.permission);
  std::vector<LaunchRange> ranges;
  permissions.for_each(everything, [&](Range run, Permission permission) {
    if (permission != 0) ranges.push_back({run.start, run.bytes, permission});
  });
  return ranges;
}

}  // namespace

struct AddressMap::State {
  std::map<std::int32_t, BlockTree> devices;
  std::uint64_t serials = 0;
};

AddressMap::AddressMap() : state_(std::make_unique<State>()) {}
AddressMap::~AddressMap() = default;

tl::expected<Block, Refusal> AddressMap::add(Block block) {
  const std::lock_guard lock(mutex_);
  block.serial = ++state_->serials;
  return state_->devices[block.device].add(block);
}

std::optional<AddressMap::Freed> AddressMap::free(std::int32_t device, Address start, Source source,
                                                  StackId stack) {
  const std::lock_guard lock(mutex_);
  return free_innermost(state_->devices[device], start, stack, [&](const Block& block) {
    return std::max(block.source, Source::runtime) == std::max(source, Source::runtime);
  });
}

std::optional<AddressMap::Freed> AddressMap::free(const Block& block, StackId stack) {
  const std::lock_guard lock(mutex_);
  return free_innermost(state_->devices[block.device], block.range.start, stack,
                        [&](const Block& each) { return each.serial == block.serial; });
}

void AddressMap::forget(std::int32_t device, Range range, bool only_freed) {
  const std::lock_guard lock(mutex_);
  state_->devices[device].forget(range, only_freed);
}

void AddressMap::protect(std::int32_t device, Range range, Permission permission) {
  const std::lock_guard lock(mutex_);
  const BlockTree& tree = state_->devices[device];
  const auto assign = [&](Node& node) { node.open().permissions.change(range, 0xff, permission); };
  for (Path path = tree.path_to(range.start); path.size != 0; --path.size) {
    if (path.innermost()->block.range.contains(range)) return assign(*path.innermost());
  }
  for (auto root = BlockTree::first_in(tree.outermost(), range);
       root != tree.outermost().end() && root->first < range.end(); ++root) {
    assign(*root->second);
  }
}

Verdict AddressMap::check(std::int32_t device, Range access, Permission needed,
                          const LaunchScope* scope) const {
  const bool is_empty = access.bytes == 0;
  access.bytes = std::max<std::uint64_t>(access.bytes, 1);
  const auto grants = [&](const LaunchRange& range) {
    return range_of(range).contains(access) && (range.permission & needed) == needed;
  };
  if (scope != nullptr && std::ranges::any_of(scope->granted, grants)) return {};

  const std::lock_guard lock(mutex_);
  const BlockTree& tree = state_->devices[device];
  const Path path = tree.path_to(access.start);
  const Node* node = path.innermost();
  Verdict verdict{.is_whole_block = std::ranges::any_of(path, [&](const Node* each) {
                    return each->block.live && each->block.range == access;
                  })};
  if (node != nullptr) verdict.block = node->block;
  if (node != nullptr && !node->block.live) {
    verdict.kind = Kind::use_after_free;
    verdict.bad_bytes = access.bytes;
  } else if (node == nullptr || node->block.source == Source::heap) {
    verdict.kind = node == nullptr ? Kind::wild : Kind::out_of_bounds;
    verdict.bad_bytes = access.bytes;
    verdict.nearest = tree.nearest(node, access.start);
  } else {
    judge(tree, access, needed, verdict);
  }
  if (verdict.kind == Kind::allowed && scope != nullptr && scope->sized &&
      !is_always_declared(verdict.block->source)) {
    verdict.bad_bytes = undeclared_bytes(access, *scope);
    if (verdict.bad_bytes != 0) verdict.kind = Kind::undeclared;
  }
  if (is_empty) verdict.bad_bytes = 0;
  return verdict;
}

std::vector<LaunchRange> AddressMap::allowed(std::int32_t device, const LaunchScope* scope) const {
  const std::lock_guard lock(mutex_);
  const BlockTree& tree = state_->devices[device];
  std::vector<LaunchRange> parts;
  if (scope != nullptr) parts = scope->granted;
  if (scope == nullptr || !scope->sized) {
    tree.collect_valid(everything, parts);
    return joined(parts);
  }
  for (const LaunchRange& argument : scope->arguments) {
    const Range range = range_of(argument);
    const Node* node = tree.path_to(range.start).innermost();
    if (node == nullptr || node->block.source == Source::heap) continue;
    const Address end = std::min(range.end(), limit_of(tree, node->block, range.end()));
    tree.collect_valid(Range::between(range.start, end), parts);
  }
  for (const Range& range : tree.always_declared()) {
    const auto is_it = [&](const Node* node) {
      return node->block.range == range && is_always_declared(node->block.source);
    };
    if (std::ranges::any_of(tree.path_to(range.start), is_it)) tree.collect_valid(range, parts);
  }
  return joined(parts);
}

Scatter AddressMap::touch(std::int32_t device, Range range, bool writes) {
  const std::lock_guard lock(mutex_);
  Node* node = state_->devices[device].path_to(range.start).innermost();
  if (node == nullptr || !node->block.live || !node->block.follows_contents) return {};
  Contents& contents = node->open().contents;
  const Range part = by_offset(range, node->block);
  const Scatter unwritten = contents.unwritten(part);
  writes ? contents.write(part) : contents.use(part);
  return unwritten;
}

std::vector<AddressMap::Freed> AddressMap::unused() const {
  const std::lock_guard lock(mutex_);
  std::vector<Freed> all;
  for (const auto& [device, tree] : state_->devices) {
    for (const auto& [start, node] : tree.outermost()) {
      const Freed block = with_unused(*node);
      if (node->block.live && block.unused.bytes != 0) all.push_back(block);
    }
  }
  return all;
}

std::int32_t AddressMap::device_of(Address address, std::int32_t preferred) const {
  const std::lock_guard lock(mutex_);
  std::pair best{0, preferred};
  for (const auto& [device, tree] : state_->devices) {
    const Path path = tree.path_to(address);
    if (path.size == 0) continue;
    const int claim = (path.nodes[0]->block.live ? 3 : 1) + (device == preferred ? 1 : 0);
    best = std::max(best, {claim, device});
  }
  return best.second;
}

std::size_t AddressMap::live_outermost_blocks(std::int32_t device) const {
  const std::lock_guard lock(mutex_);
  return state_->devices[device].live_outermost();
}

}  // namespace accelscope::check
