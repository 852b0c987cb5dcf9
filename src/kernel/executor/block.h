#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernel/abi.h"
#include "kernel/executor/allocation.h"
#include "kernel/executor/dialect.h"

namespace accelscope::kernel {

/// The threads of one block and its memory. It is used again for a later block once it has ended.
///
/// Threads run in the order of their numbers, each until it has to wait. As long as all come to
/// the same point, one call of a region runs them all. Otherwise each warp goes as far as it can.
class Block {
 public:
  enum class Turn : std::uint8_t {
    ended,
    at_grid_barrier,
    moved,  ///< It may be waiting for another block.
    stuck,  ///< It has come back to where it began the turn, and has changed nothing.
  };

  explicit Block(Worker& worker);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  Block(Block&&) = delete;
  Block& operator=(Block&&) = delete;
  ~Block();

  void begin(std::uint64_t id);
  Turn run();
  void leave_grid_barrier();

  /// Memory that only this block uses. It is unwritten, and lasts until the block ends.
  Allocation& take_memory(std::string name, std::uint64_t bytes, check::Place declared);

  [[nodiscard]] check::access::BlockId id() const { return id_; }
  [[nodiscard]] const BlockState& state() const { return state_; }
  [[nodiscard]] std::span<const std::uint16_t> points() const { return points_; }

  std::unique_ptr<BlockExtension> extension;

 private:
  /// A bit for each lane of a warp.
  using Lanes = std::uint32_t;

  struct Snapshot {
    std::vector<std::uint16_t> points;
    std::vector<std::byte> spills;
  };

  Allocation& allocate(std::uint64_t bytes, Space space);
  [[nodiscard]] Wait wait_of(std::uint32_t thread) const {
    return kernel_.points[points_[thread]].wait;
  }
  [[nodiscard]] bool is_uniform() const;
  [[nodiscard]] Lanes lanes_of(std::uint32_t warp) const;
  void make_all_ready();
  [[nodiscard]] Lanes lanes_in_turn(std::uint32_t warp, Wait wait) const;

  bool run_together();
  bool run_warps();
  void run_lanes(std::uint32_t warp, Lanes lanes);
  Lanes meet_in_warp(std::uint32_t warp, bool by_force);
  Lanes count_active_lanes(std::uint32_t warp);
  std::optional<Turn> meet_in_block();
  std::optional<Turn> end_round(std::uint32_t round);
  void pass_block_barrier();
  void take_snapshot();
  Turn end();

  Worker& worker_;
  const Kernel& kernel_;
  std::uint32_t threads_;
  check::access::BlockId id_ = 0;
  BlockState state_{};

  std::vector<std::uint16_t> points_;
  std::vector<Exchange> exchanges_;
  std::vector<std::byte> spills_;
  std::vector<std::byte*> shared_;
  std::vector<Allocation*> owned_;
  std::vector<Allocation*> variables_;
  /// What `take_memory` has made for this block or an earlier one. The first `taken_` are in use.
  std::vector<Allocation*> extras_;
  std::size_t taken_ = 0;

  bool are_all_ready_ = false;  ///< And at the same point.
  bool is_at_grid_barrier_ = false;
  /// Until it has had one long turn, a warp's lanes wait for those that are behind them in the
  /// code, so that they come together again after a branch. A lane that holds a lock cannot wait
  /// so.
  bool converges_ = true;
  std::array<Lanes, max_block_threads / check::access::warp_threads> ready_{};
  Snapshot snapshot_;
  bool is_snapshot_of_start_ = false;
};

}  // namespace accelscope::kernel
