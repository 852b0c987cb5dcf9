#pragma once

// The address map's blocks on one device.

#include <absl/container/btree_map.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <memory>
#include <set>

#include "check/address_map.h"

namespace accelscope::check {

class BlockTree {
 public:
  struct Node;

  /// By start. They never overlap.
  using Siblings = absl::btree_map<Address, std::unique_ptr<Node>>;

  /// What most blocks never need.
  struct Inside {
    Siblings children;
    ByteStates permissions{read_write};
    Contents contents;
  };

  struct Node {
    Block block;
    std::uint64_t references = 1;
    std::uint64_t freed_as = 0;  ///< Its place in the order of frees.
    std::unique_ptr<Inside> inside;

    Inside& open() { return *(inside ? inside : inside = std::make_unique<Inside>()); }
  };

  static constexpr std::size_t max_depth = 16;

  /// Outermost first.
  struct Path {
    std::array<Node*, max_depth + 1> nodes;
    std::size_t size = 0;

    [[nodiscard]] Node* const* begin() const { return nodes.data(); }
    [[nodiscard]] Node* const* end() const { return nodes.data() + size; }
    [[nodiscard]] Node* innermost() const { return size == 0 ? nullptr : nodes[size - 1]; }
  };

  /// The blocks that hold `address`, down to the innermost or to one that is freed.
  [[nodiscard]] Path path_to(Address address) const;

  tl::expected<Block, Refusal> add(const Block& block);

  /// `path` ends with the block.
  void free(const Path& path, StackId stack);
  void forget(Range range, bool only_freed);

  /// Appends the parts of `range` that are in bounds, in no order.
  void collect_valid(Range range, std::vector<LaunchRange>& parts) const;

  /// Among the children of `parent`, which may be null.
  [[nodiscard]] std::optional<Block> nearest(const Node* parent, Address address) const;

  /// The first that overlaps `range`, or lies after it.
  static Siblings::const_iterator first_in(const Siblings& siblings, Range range);

  [[nodiscard]] const Siblings& outermost() const { return outermost_; }
  [[nodiscard]] std::size_t live_outermost() const { return outermost_.size() - freed_outermost_; }

  /// Where manual and shared blocks are, or were until a block around them went.
  [[nodiscard]] const std::set<Range>& always_declared() const { return always_declared_; }

 private:
  [[nodiscard]] Node* holder_in(const Siblings& siblings, Address address) const;
  bool make_room(Siblings& siblings, Node& fresh);
  void drop_old_tombstones();

  Siblings outermost_;
  /// The same blocks. A free names a start, and a hash table misses the cache half as often.
  boost::unordered_flat_map<Address, Node*> by_start_;
  std::size_t freed_outermost_ = 0;
  std::uint64_t frees_ = 0;
  std::set<Range> always_declared_;
};

constexpr bool is_allocation(Source source) { return source <= Source::mapping; }
constexpr bool is_always_declared(Source source) { return source >= Source::manual; }

}  // namespace accelscope::check
