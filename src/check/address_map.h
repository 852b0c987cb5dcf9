#pragma once

// One answer, for any vendor, to "may this launch touch these bytes?".
//
// The blocks of a device form a tree: a region lies in a heap, which lies in an allocation. Blocks
// are never merged. An access is judged against the one block that it starts in, and needs the
// permission of every block around that one too.

#include <tl/expected.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "check/byte_states.h"
#include "check/launch.h"
#include "check/range.h"

namespace accelscope::check {

enum class Source : std::uint8_t {
  driver,
  runtime,  ///< It and the driver may free each other's blocks.
  mapping,  ///< Of virtual memory. An access may run on into the next one.
  heap,     ///< Its bytes are out of bounds, except for those of the blocks in it.
  region,
  manual,
  shared,  ///< Another process's or device's. Every launch may touch it, as it may a manual block.
};

struct Block {
  std::int32_t device = 0;
  Range range;
  Source source = Source::runtime;
  bool follows_contents = false;  ///< It starts unwritten. This ends once it holds other blocks.
  bool live = true;
  PoolId pool = PoolId::none;
  StackId allocated = StackId::none;
  StackId freed = StackId::none;
  std::uint64_t launches_before = 0;
  std::uint64_t serial = 0;  ///< Its identity, which the map gives it.
};

enum class Refusal : std::uint8_t {
  empty,    ///< Or at address 0.
  wraps,    ///< It runs past the last address.
  outside,  ///< A heap in no allocation, or a block across the edge of a greater one.
  too_deep,
};

/// What one launch declares. It is never entered in the map, so it cannot revive a freed block,
/// widen a permission, or count as a write.
struct LaunchScope {
  bool sized = false;                  ///< The arguments' sizes are known, even if there are none.
  std::vector<LaunchRange> arguments;  ///< These lie in blocks of the map.
  std::vector<LaunchRange> granted;    ///< These are the runtime's own: code, tiling data.
};

struct Verdict {
  enum class Kind : std::uint8_t {
    allowed,
    undeclared,  ///< Valid memory, which a pointer stored in an argument may lead to.
    permission,
    out_of_bounds,
    use_after_free,
    wild,  ///< It starts in no block.
  };

  Kind kind = Kind::allowed;
  std::uint64_t bad_bytes = 0;
  std::optional<Block> block;  ///< The one that it starts in.
  /// If that is none or a heap, the nearest live block beside it.
  std::optional<Block> nearest;
  bool is_whole_block = false;  ///< It is exactly one of the live blocks that it starts in.
};

/// Any thread may call it. A call takes logarithmic time, plus that of the blocks in its range.
class AddressMap {
 public:
  AddressMap();
  AddressMap(const AddressMap&) = delete;
  AddressMap& operator=(const AddressMap&) = delete;
  AddressMap(AddressMap&&) = delete;
  AddressMap& operator=(AddressMap&&) = delete;
  ~AddressMap();

  /// It replaces the blocks of its own kind that it overlaps, whose end must have been missed. The
  /// same manual or shared range again is one more reference.
  tl::expected<Block, Refusal> add(Block block);

  struct Freed {
    Block block;
    Scatter unused;  ///< By offset. Nothing unless it follows its contents.
  };

  /// The innermost live block of that kind at `start`, with all that is in it.
  std::optional<Freed> free(std::int32_t device, Address start, Source source, StackId stack = {});
  std::optional<Freed> free(const Block& block, StackId stack = {});

  /// Forgets the outermost blocks that overlap `range`, or only the freed ones among them.
  void forget(std::int32_t device, Range range, bool only_freed = false);

  /// For any part of a block: the innermost one that holds all of `range`, or else each outermost.
  void protect(std::int32_t device, Range range, Permission permission);

  /// An access of no bytes tests only its address.
  [[nodiscard]] Verdict check(std::int32_t device, Range access, Permission needed,
                              const LaunchScope* scope = nullptr) const;

  /// All that a launch may touch, sorted, and joined where the permission is the same.
  [[nodiscard]] std::vector<LaunchRange> allowed(std::int32_t device,
                                                 const LaunchScope* scope = nullptr) const;

  /// Notes that `range` was read or written. Returns its bytes that had never been written.
  Scatter touch(std::int32_t device, Range range, bool writes);

  /// The live blocks that follow their contents, and have unused bytes.
  [[nodiscard]] std::vector<Freed> unused() const;

  /// `preferred` if a live block of its has that address, else any device that knows the address.
  [[nodiscard]] std::int32_t device_of(Address address, std::int32_t preferred) const;

  [[nodiscard]] std::size_t live_outermost_blocks(std::int32_t device) const;

 private:
  struct State;

  mutable std::mutex mutex_;
  std::unique_ptr<State> state_;
};

}  // namespace accelscope::check
