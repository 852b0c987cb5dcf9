// The address map beside a model that keeps, for every byte, the blocks that hold it.

#include <gtest/gtest.h>

#include <random>

#include "check/address_map.h"

namespace accelscope::check {
namespace {

using Kind = Verdict::Kind;

constexpr Address space = 400;

struct Layer {
  std::uint64_t block = 0;
  Source source{};
  bool live = true;
  Permission permission = read_write;
};

class Model {
 public:
  /// The layers that all of `range` has in common, if it is on top of just those.
  [[nodiscard]] std::optional<std::vector<Layer>> floor_of(Range range) const {
    std::vector<Layer> floor = live_at(range.start);
    for (Address at = range.start; at < range.end(); ++at) {
      if (!std::ranges::equal(live_at(at), floor, {}, &Layer::block, &Layer::block))
        return std::nullopt;
    }
    return floor;
  }

  void add(const Block& block) {
    for (Address at = block.range.start; at < block.range.end(); ++at) {
      if (!bytes_[at].empty() && !bytes_[at].back().live) erase(bytes_[at].back().block);
      bytes_[at].push_back({block.serial, block.source});
    }
  }

  bool free(const Block& block) {
    const std::vector<Layer> layers = live_at(block.range.start);
    const auto found = std::ranges::find(layers, block.serial, &Layer::block);
    if (found == layers.end()) return false;
    const bool is_valid_again = found != layers.begin() &&
                                (block.source == Source::heap || found[-1].source != Source::heap);
    const auto depth = static_cast<std::size_t>(found - layers.begin());
    for (Address at = block.range.start; at < block.range.end(); ++at) {
      bytes_[at].resize(is_valid_again ? depth : depth + 1);
      if (!is_valid_again) bytes_[at].back().live = false;
    }
    return true;
  }

  void protect(Range range, std::size_t depth, Permission permission) {
    for (Address at = range.start; at < range.end(); ++at)
      bytes_[at][depth].permission = permission;
  }

  [[nodiscard]] bool has_freed_bytes(Range range) const {
    return std::any_of(&bytes_[range.start], &bytes_[range.end()],
                       [](const auto& layers) { return !layers.empty() && !layers.back().live; });
  }

  /// Nothing if it is out of bounds.
  [[nodiscard]] std::optional<Permission> permission_at(Address at) const {
    const std::vector<Layer>& layers = bytes_[at];
    if (layers.empty() || !layers.back().live || layers.back().source == Source::heap)
      return std::nullopt;
    Permission permission = read_write;
    for (const Layer& layer : layers) permission &= layer.permission;
    return permission;
  }

  [[nodiscard]] std::pair<Kind, std::uint64_t> check(Range access, Permission needed) const {
    const std::vector<Layer>& first = bytes_[access.start];
    if (first.empty()) return {Kind::wild, access.bytes};
    if (!first.back().live) return {Kind::use_after_free, access.bytes};
    if (first.back().source == Source::heap) return {Kind::out_of_bounds, access.bytes};
    std::uint64_t outside = 0;
    std::uint64_t forbidden = 0;
    for (Address at = access.start; at < access.end(); ++at) {
      const auto permission = permission_at(at);
      if (!permission || std::ranges::count(bytes_[at], first.back().block, &Layer::block) == 0) {
        ++outside;
      } else if ((*permission & needed) != needed) {
        ++forbidden;
      }
    }
    if (outside != 0) return {Kind::out_of_bounds, outside};
    return {forbidden != 0 ? Kind::permission : Kind::allowed, forbidden};
  }

 private:
  [[nodiscard]] std::vector<Layer> live_at(Address at) const {
    std::vector<Layer> layers = bytes_[at];
    if (!layers.empty() && !layers.back().live) layers.pop_back();
    return layers;
  }

  void erase(std::uint64_t block) {
    for (auto& layers : bytes_)
      std::erase_if(layers, [&](const Layer& layer) { return layer.block == block; });
  }

  std::vector<std::vector<Layer>> bytes_{2 * space};
};

class History {
 public:
  explicit History(unsigned seed) : random_(seed) {}

  void change() {
    const Range range{1 + below(space), 1 + below(below(2) == 0 ? 12 : 90)};
    const auto floor = model_.floor_of(range);
    const std::uint64_t choice = below(10);
    if (choice == 0 && !blocks_.empty()) {
      const Block block = blocks_[below(blocks_.size())];
      ASSERT_EQ(map_.free(block).has_value(), model_.free(block));
    } else if (choice == 1 && floor && !floor->empty() && !model_.has_freed_bytes(range)) {
      const auto permission = static_cast<Permission>(below(4));
      map_.protect(0, range, permission);
      model_.protect(range, floor->size() - 1, permission);
    } else if (floor) {
      add(range, *floor);
    }
  }

  void compare(std::map<Kind, int>& seen) {
    const Range access{below(space), 1 + below(24)};
    const auto needed = static_cast<Permission>(1 + below(3));
    const Verdict verdict = map_.check(0, access, needed);
    ASSERT_EQ(std::pair(verdict.kind, verdict.bad_bytes), model_.check(access, needed))
        << access.start << "+" << access.bytes;
    ++seen[verdict.kind];
  }

  void compare_lists() const {
    std::vector<LaunchRange> expected;
    for (Address at = 0; at < 2 * space; ++at) {
      const Permission permission = model_.permission_at(at).value_or(0);
      const bool continues = !expected.empty() && expected.back().permission == permission &&
                             expected.back().address + expected.back().bytes == at;
      if (continues) ++expected.back().bytes;
      if (!continues && permission != 0) expected.push_back({at, 1, permission});
    }
    ASSERT_EQ(map_.allowed(0), expected);
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  void add(Range range, const std::vector<Layer>& floor) {
    // Each kind lies on the kinds before it, so that no block replaces a live one.
    constexpr std::array order{Source::runtime, Source::heap, Source::region, Source::manual};
    std::size_t kind = 0;
    if (!floor.empty())
      kind = std::ranges::find(order, floor.back().source) - order.begin() + 1 + below(2);
    if (kind >= order.size()) return;
    const auto block = map_.add({.range = range, .source = order.at(kind)});
    ASSERT_TRUE(block);
    model_.add(*block);
    blocks_.push_back(*block);
  }

  std::mt19937_64 random_;
  AddressMap map_;
  Model model_;
  std::vector<Block> blocks_;
};

TEST(AddressMapModel, TheyAgreeOnRandomHistories) {
  std::map<Kind, int> seen;
  for (unsigned seed = 1; seed <= 40; ++seed) {
    SCOPED_TRACE(seed);
    History history(seed);
    for (int step = 1; step <= 500; ++step) {
      ASSERT_NO_FATAL_FAILURE(history.change());
      ASSERT_NO_FATAL_FAILURE(history.compare(seen));
      if (step % 25 == 0) {
        ASSERT_NO_FATAL_FAILURE(history.compare_lists());
      }
    }
  }
  EXPECT_EQ(seen.size(), 5);
  for (const auto& [kind, count] : seen) EXPECT_GT(count, 100) << static_cast<int>(kind);
}

}  // namespace
}  // namespace accelscope::check
