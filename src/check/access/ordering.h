#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "check/access/batch.h"

namespace accelscope::check::access {

/// Who made an access, when and from where, in one word. Zero is no access.
class Stamp {
 public:
  static constexpr std::uint64_t max_time = (std::uint64_t{1} << 34U) - 1;

  Stamp() = default;
  Stamp(std::uint64_t time, ThreadId thread, SiteId site)
      : bits_((((time * max_threads) + thread) * max_sites) + site) {}

  [[nodiscard]] std::uint64_t time() const { return bits_ / max_sites / max_threads; }
  [[nodiscard]] ThreadId thread() const { return bits_ / max_sites % max_threads; }
  [[nodiscard]] SiteId site() const { return bits_ % max_sites; }

  bool operator==(const Stamp&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

/// All that happened before some release. Whoever acquires it comes after that.
enum class Signal : std::uint32_t { none };

/// The happens-before relation of one launch, whose blocks take turns on one thread.
///
/// There is one clock, which ticks at each change of turn and each synchronisation, so a time names
/// its block. A barrier is then a single number: the time below which everything is ordered. Only
/// releases and acquires need more. They are kept as a graph, from which a thread's vector clock is
/// worked out when an access needs it, and only as far back as that access. A million atomic adds
/// that guard nothing cost no clocks.
class Ordering {
 public:
  Ordering() = default;
  Ordering(const Ordering&) = delete;
  Ordering& operator=(const Ordering&) = delete;
  Ordering(Ordering&&) = delete;
  Ordering& operator=(Ordering&&) = delete;
  ~Ordering() = default;

  /// Starts `block`, or resumes it. All that follows is about that block.
  void enter(BlockId block);
  /// The block has ended.
  void leave();

  void block_barrier();
  /// `lanes` has a bit for each thread of the warp that takes part, or that does not exist.
  void warp_barrier(std::uint32_t warp, std::uint32_t lanes);
  void grid_barrier();

  Signal release(ThreadId thread);
  void acquire(ThreadId thread, Signal signal);
  /// A signal that stands for both.
  Signal join(Signal first, Signal second);

  /// Makes `pipe`, in every block, start an instruction before its last has ended.
  void let_overlap(ThreadId pipe);
  /// The batches up to the next call are one instruction, which does not race with itself.
  void next_instruction() { tick(); }
  /// Waits for the instructions of an overlapping pipe.
  void drain(ThreadId pipe);

  [[nodiscard]] BlockId block() const { return block_->id; }
  [[nodiscard]] std::uint64_t now() const { return now_; }
  [[nodiscard]] BlockId block_of(Stamp stamp) const;

  /// Whether `earlier` is ordered before what `thread` does now by program order or a barrier.
  [[nodiscard]] bool plainly_precedes(Stamp earlier, ThreadId thread) const {
    const std::uint64_t time = earlier.time();
    if (time < grid_floor_) return true;
    if (!is_of_this_block(earlier)) return false;
    if (time < block_->floor) return true;
    if (earlier.thread() == thread) {
      if (thread >= max_pipes || ((overlapping_ >> thread) & 1U) == 0) return true;
      return time == now_ || time < block_->drained[thread];
    }
    const std::uint32_t warp = thread / warp_threads;
    if (earlier.thread() / warp_threads != warp) return false;
    return time < block_->warp_floors[warp] ||
           (thread < block_->lane_floors.size() &&
            time < block_->lane_floors[thread][earlier.thread() % warp_threads]);
  }

  /// Or by any chain of those and of signals.
  bool precedes(Stamp earlier, ThreadId thread) {
    return plainly_precedes(earlier, thread) || (!nodes_.empty() && was_signalled(earlier, thread));
  }

  /// Whether only the block's next barrier, or the grid's, can order a thread after both.
  [[nodiscard]] bool are_apart(Stamp first, Stamp second) const {
    const std::uint64_t earliest = std::min(first.time(), second.time());
    if (!nodes_.empty() || earliest < grid_floor_) return false;
    // Nothing can come after a block that has ended.
    if (earliest < block_->started) return blocks_.size() == 1;
    return earliest >= std::max(block_->floor, turn_began_) &&
           first.thread() / warp_threads != second.thread() / warp_threads;
  }

  /// 0 for the same thread, 1 for its warp, 2 for its block, and 3 for any other.
  [[nodiscard]] int distance(Stamp earlier, ThreadId thread) const {
    if (!is_of_this_block(earlier)) return 3;
    if (earlier.thread() / warp_threads != thread / warp_threads) return 2;
    return earlier.thread() != thread ? 1 : 0;
  }

 private:
  static constexpr ThreadId max_pipes = 16;

  /// A release, or with no time of its own a join. Its parents were made before it.
  struct Node {
    std::uint64_t made = 0;
    bool is_release = false;
    BlockId block = 0;
    ThreadId thread = 0;
    std::uint64_t thread_floor = 0;
    std::uint64_t warp_floor = 0;
    std::uint64_t block_floor = 0;
    std::size_t first_parent = 0;
    std::size_t parents = 0;
    Stamp acquirer;  ///< The last thread to acquire it, and when its turn began.
  };

  /// What a thread, or a whole block, has acquired.
  struct Knowledge {
    std::vector<Signal> heads;     ///< Everything is reachable from these.
    std::vector<Signal> frontier;  ///< A heap of the nodes that `clock` does not have yet.
    std::unordered_set<Signal> visited;
    std::unordered_map<std::uint64_t, std::uint64_t> clock;

    void add(Signal signal);
  };

  using LaneFloors = std::array<std::uint64_t, warp_threads>;

  struct Block {
    BlockId id = 0;
    std::uint64_t started = 0;
    std::uint64_t floor = 0;
    std::array<std::uint64_t, max_threads / warp_threads> warp_floors{};
    /// For each thread, a floor for each lane of its warp. Only barriers of part of a warp need it.
    std::vector<LaneFloors> lane_floors;
    std::array<std::uint64_t, max_pipes> drained{};
    Knowledge shared;
    std::unordered_map<ThreadId, Knowledge> own;
  };

  struct Turn {
    std::uint64_t began;
    BlockId block;
  };

  [[nodiscard]] bool is_of_this_block(Stamp stamp) const {
    return stamp.time() >= turn_began_ ||
           (stamp.time() >= block_->started && block_of(stamp) == block_->id);
  }

  std::uint64_t tick();
  void join_lanes(ThreadId first, std::uint32_t lanes);
  Signal add_node(Node node, std::vector<Signal> parents);
  Signal join_all(std::vector<Signal> signals);
  bool was_signalled(Stamp earlier, ThreadId thread);
  bool knows(Knowledge& knowledge, Stamp earlier, BlockId block);
  void learn_latest(Knowledge& knowledge);

  std::uint64_t now_ = 1;
  std::uint64_t grid_floor_ = 1;
  std::uint64_t turn_began_ = 1;
  std::uint32_t overlapping_ = 0;
  Block* block_ = nullptr;
  std::unordered_map<BlockId, Block> blocks_;
  std::vector<Turn> turns_;
  std::vector<Node> nodes_;
  std::vector<Signal> parents_;
};

}  // namespace accelscope::check::access
