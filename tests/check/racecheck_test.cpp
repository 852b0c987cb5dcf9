#include <algorithm>
#include <array>
#include <random>

#include "check/access_rig.h"

namespace accelscope::check::access {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Each test runs twice: with its synchronisation, and without.
class Racecheck : public testing::TestWithParam<bool> {
 protected:
  void TearDown() override { EXPECT_EQ(rig.has_race(), !GetParam()); }

  Rig rig{4096, {.sharers = 8}};
  bool is_synchronised = GetParam();
};

INSTANTIATE_TEST_SUITE_P(Twins, Racecheck, testing::Bool());

TEST_P(Racecheck, ABarrierOrdersABlocksThreads) {
  const Batch each{.lane_bytes = 4, .lanes = 64, .stride = 4, .thread_per_lane = true};
  Batch store = each;
  store.operation = Operation::write;
  rig.access(store);
  rig.access(each);
  if (is_synchronised) rig.order().block_barrier();
  rig.read(3, 252);
}

TEST_P(Racecheck, OnlyAGridBarrierOrdersBlocks) {
  rig.write(0, 0);
  rig.order().block_barrier();
  rig.order().enter(1);
  rig.order().block_barrier();
  if (is_synchronised) rig.order().grid_barrier();
  rig.read(0, 0);
}

TEST_P(Racecheck, AWarpBarrierOrdersOnlyItsWarp) {
  rig.write(is_synchronised ? 32 : 31, 0);
  rig.order().warp_barrier(0, ~0U);
  rig.order().warp_barrier(1, ~0U);
  rig.read(33, 0);
}

TEST_P(Racecheck, APartialWarpBarrierOrdersOnlyItsThreads) {
  rig.write(1, 0);
  rig.order().warp_barrier(0, is_synchronised ? 0b110 : 0b101);
  rig.read(2, 0);
}

TEST_P(Racecheck, AtomicsRaceOnlyWithPlainAccesses) {
  rig.update(0, 0, false, false);
  rig.next_block(1);
  rig.update(0, 0, false, false);
  rig.access({.operation = is_synchronised ? Operation::atomic_read : Operation::read});
}

TEST_P(Racecheck, TheLastBlockSeesWhatEveryBlockReleased) {
  for (BlockId block = 0; block < 100; ++block) {
    if (block != 0) rig.next_block(block);
    rig.write(5, 8 + (4 * block));
    if (is_synchronised || block != 17) rig.order().block_barrier();
    rig.update(0, 0, false, true);
  }
  rig.update(0, 0, true, false);
  rig.order().block_barrier();
  rig.access({.lane_bytes = 4, .lanes = 100, .first = 8, .stride = 4, .thread_per_lane = true});
  if (!is_synchronised) {
    EXPECT_EQ(rig.first().lanes, 1);
    EXPECT_EQ(rig.first().earlier->block, 17);
    EXPECT_EQ(rig.first().earlier->thread, 5);
  }
}

TEST_P(Racecheck, APlainStoreEndsAReleaseSequence) {
  rig.write(0, 8);
  rig.update(0, 0, false, true);
  if (!is_synchronised) rig.write(0, 0);
  rig.next_block(1);
  rig.update(0, 0, true, false);
  rig.read(0, 8);
}

constexpr ThreadId copy_in = 0;
constexpr ThreadId vector = 1;
constexpr ThreadId copy_out = 2;

TEST_P(Racecheck, APipeRefillsABufferOnlyAfterAllItsReaders) {
  for (int tile = 0; tile < 3; ++tile) {
    rig.write(copy_in, 0, 2048);
    const Signal filled = rig.order().release(copy_in);
    for (ThreadId reader = 1; reader <= 4; ++reader) {
      rig.order().acquire(reader, filled);
      rig.read(reader, 0, 2048);
      if (is_synchronised || reader != 2) rig.order().acquire(copy_in, rig.order().release(reader));
    }
  }
}

TEST_P(Racecheck, FlagsOrderPipesThroughAThird) {
  rig.write(copy_in, 0, 256);
  const Signal filled = rig.order().release(copy_in);
  if (is_synchronised) rig.order().acquire(vector, filled);
  const Signal computed = rig.order().release(vector);
  rig.order().acquire(vector, filled);
  rig.order().acquire(copy_out, computed);
  rig.read(copy_out, 32, 32);
}

TEST_P(Racecheck, AnOverlappingPipeNeedsABarrierOfItsOwn) {
  rig.order().let_overlap(vector);
  rig.read(vector, 0, 256);
  rig.write(vector, 0, 256);
  EXPECT_FALSE(rig.has_race());
  rig.order().next_instruction();
  if (is_synchronised) rig.order().drain(vector);
  rig.read(vector, 0, 256);
}

TEST(RaceValues, WritesOfOneValueAreHarmless) {
  for (const int second : {7, 8}) {
    Rig rig;
    std::array<int, 1024> memory{};
    rig.buffer.contents = reinterpret_cast<const std::byte*>(memory.data());
    const std::array values{7, second};
    rig.access({.operation = Operation::write,
                .lane_bytes = 4,
                .lanes = 2,
                .values = reinterpret_cast<const std::byte*>(values.data()),
                .thread_per_lane = true});
    EXPECT_THAT(rig.problems(), ElementsAre(second == 7 ? Problem::harmless_race : Problem::race));
  }
}

TEST(RaceShadow, CostsLessThanEightTimesTheMemory) {
  constexpr std::uint64_t bytes = 1 << 20;
  Rig rig(std::uint64_t{1} << 40U);
  for (std::uint64_t first = 0; first < bytes; first += 1024) {
    for (const Operation operation : {Operation::write, Operation::read, Operation::read}) {
      const ThreadId thread = operation == Operation::write ? 0 : (rig.order().now() % 2) * 256;
      rig.access({.operation = operation,
                  .lane_bytes = 4,
                  .lanes = 256,
                  .first = first,
                  .stride = 4,
                  .thread = thread,
                  .thread_per_lane = true});
      operation == Operation::write ? rig.order().block_barrier() : rig.order().next_instruction();
    }
  }
  EXPECT_THAT(rig.problems(), IsEmpty());
  EXPECT_GT(rig.checker.shadow_bytes(), 6 * bytes);
  EXPECT_LT(rig.checker.shadow_bytes(), 7 * bytes);

  Rig copies(bytes);
  copies.write(0, 0, bytes);
  EXPECT_LT(copies.checker.shadow_bytes(), bytes / 4);
}

/// Every access with a full vector clock, for 2 blocks of 2 warps of 2 threads.
class Model {
 public:
  using Clock = std::array<int, 8>;

  static ThreadId thread_of(std::size_t agent) {
    return static_cast<ThreadId>((agent % 2) + (agent / 2 % 2 * 32));
  }

  void access(std::size_t agent, std::uint64_t offset, std::uint64_t bytes, Operation operation) {
    for (const Access& old : accesses_) {
      has_race |= old.offset < offset + bytes && offset < old.offset + old.bytes &&
                  (writes(operation) || writes(old.operation)) &&
                  !(is_atomic(operation) && is_atomic(old.operation)) &&
                  clocks_[agent][old.agent] < old.time;
    }
    accesses_.push_back({agent, ++clocks_[agent][agent], offset, bytes, operation});
  }

  [[nodiscard]] Clock clock(std::size_t agent) const { return clocks_[agent]; }

  void join(std::size_t agent, const Clock& other) {
    std::ranges::transform(clocks_[agent], other, clocks_[agent].begin(), std::ranges::max);
  }

  void barrier(std::size_t first, std::size_t count) {
    for (std::size_t index = 1; index < count; ++index) join(first, clocks_[first + index]);
    std::fill_n(&clocks_[first], count, clock(first));
  }

  bool has_race = false;

 private:
  struct Access {
    std::size_t agent;
    int time;
    std::uint64_t offset;
    std::uint64_t bytes;
    Operation operation;
  };

  std::array<Clock, 8> clocks_{};
  std::vector<Access> accesses_;
};

/// Runs a random history up to its first race, and returns how many accesses came before it.
int compare_with_model(std::uint32_t seed, bool with_signals) {
  std::mt19937 random(seed);
  Rig rig(4096, {.sharers = static_cast<std::uint8_t>(with_signals ? 64 : 2)});
  Model model;
  std::vector<std::pair<Signal, Model::Clock>> signals;
  int accesses = 0;
  while (!model.has_race && rig.has_race() == model.has_race) {
    const std::size_t agent = random() % (seed % 2 == 0 ? 8 : 4);
    const ThreadId thread = Model::thread_of(agent);
    rig.order().enter(static_cast<BlockId>(agent / 4));
    const auto choice = random() % (with_signals ? 60 : 12);
    if (choice < 8) {
      constexpr std::array operations{Operation::read, Operation::read,         Operation::write,
                                      Operation::read, Operation::atomic_read,  Operation::read,
                                      Operation::read, Operation::atomic_update};
      const std::uint64_t offset = 1016 + (random() % 16);
      const std::uint64_t bytes = 1U << (random() % 3);
      const Operation operation = operations.at(choice);
      rig.access({.operation = operation, .lane_bytes = bytes, .first = offset, .thread = thread});
      model.access(agent, offset, bytes, operation);
      ++accesses;
    } else if (choice < 10) {
      rig.order().block_barrier();
      model.barrier(agent / 4 * 4, 4);
    } else if (choice < 12) {
      rig.order().warp_barrier(thread / warp_threads, choice == 10 ? ~0U : 0b11U);
      model.barrier(agent / 2 * 2, 2);
    } else if (choice < 30 || signals.empty()) {
      signals.emplace_back(rig.order().release(thread), model.clock(agent));
    } else {
      const auto& [signal, clock] = signals[signals.size() - 1 - (random() % signals.size() % 3)];
      rig.order().acquire(thread, signal);
      model.join(agent, clock);
    }
  }
  EXPECT_EQ(rig.has_race(), model.has_race) << "seed " << seed;
  return accesses;
}

TEST(RaceModel, FindsTheFirstRaceOfRandomHistoriesAndNoneBefore) {
  for (const bool with_signals : {false, true}) {
    int accesses = 0;
    for (std::uint32_t seed = 0; seed < 2000; ++seed) {
      accesses += compare_with_model(seed, with_signals);
    }
    EXPECT_GT(accesses, 10'000);
  }
}

TEST(RaceModel, BarriersOfSomeLanesOrderOnlyInTheirOwnOrder) {
  for (const bool is_in_order : {true, false}) {
    Rig rig;
    rig.write(0, 0);
    rig.order().warp_barrier(0, is_in_order ? 0b011U : 0b110U);
    rig.order().warp_barrier(0, is_in_order ? 0b110U : 0b011U);
    rig.order().acquire(40, rig.order().release(2));
    rig.read(40, 0);
    EXPECT_EQ(rig.has_race(), !is_in_order);
  }
}

/// As `compare_with_model`, with whole cells, and the quick path first as an executor has it.
int count_quick_passes(std::uint32_t seed) {
  std::mt19937 random(seed);
  Rig rig;
  Model model;
  int passes = 0;
  for (std::size_t block = 0; !model.has_race && rig.has_race() == model.has_race;) {
    const std::size_t agent = (block * 4) + (random() % 4);
    const ThreadId thread = Model::thread_of(agent);
    const auto choice = random() % 40;
    if (choice < 28) {
      const bool is_write = choice < 2;
      const Operation operation = is_write ? Operation::write : Operation::read;
      const std::uint64_t offset = 4 * (random() % 2);
      const Address address = Rig::base + offset;
      if (rig.checker.passes(rig.checker.spot_at(rig.target, address), 0, is_write, address, 4,
                             thread)) {
        ++passes;
      } else {
        rig.access({.operation = operation, .lane_bytes = 4, .first = offset, .thread = thread});
      }
      model.access(agent, offset, 4, operation);
    } else if (choice < 33) {
      rig.order().block_barrier();
      model.barrier(block * 4, 4);
    } else if (choice < 39) {
      rig.order().warp_barrier(thread / warp_threads, ~0U);
      model.barrier(agent / 2 * 2, 2);
    } else if (block == 0 || seed % 2 == 0) {
      if (seed % 2 != 0) rig.order().leave();
      block = 1 - block;
      rig.order().enter(static_cast<BlockId>(block));
    }
  }
  EXPECT_EQ(rig.has_race(), model.has_race) << "seed " << seed;
  return passes;
}

TEST(RaceModel, TheQuickPathHidesNoRace) {
  int passes = 0;
  for (std::uint32_t seed = 0; seed < 3000; ++seed) passes += count_quick_passes(seed);
  EXPECT_GT(passes, 30'000);
}

}  // namespace
}  // namespace accelscope::check::access
