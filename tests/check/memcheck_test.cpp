#include <array>
#include <random>
#include <set>

#include "check/access/tile_launch.h"
#include "check/access_rig.h"

namespace accelscope::check::access {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Memcheck, DropsOnlyTheLanesThatLeaveTheBuffer) {
  Rig rig(10);
  const Batch batch{.lane_bytes = 4, .lanes = 4, .stride = 4, .thread = 8, .thread_per_lane = true};
  EXPECT_THAT(rig.access(batch), ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(rig.problems(), ElementsAre(Problem::out_of_bounds));
  EXPECT_EQ(rig.first().access.thread, 10);
  EXPECT_EQ(rig.first().lanes, 2);
  EXPECT_EQ(rig.first().bytes, 6);
  EXPECT_EQ(rig.first().reach, 6);
}

TEST(Memcheck, IgnoresMaskedLanesAndAllowsAnExactFit) {
  Rig rig(8);
  const std::array<std::uint8_t, 3> active{1, 1, 0};
  EXPECT_THAT(rig.access({.lane_bytes = 4, .lanes = 3, .stride = 4, .active = active}), IsEmpty());
  EXPECT_THAT(rig.problems(), IsEmpty());
}

TEST(Memcheck, JudgesAnAccessInANeighbourByItsOwnBuffer) {
  Rig rig(0x100);
  Buffer neighbour{.base = Rig::base - 0x100, .size = 0x100};
  rig.checker.add_target(neighbour);
  rig.write(0, -16);
  EXPECT_THAT(rig.problems(), ElementsAre(Problem::out_of_bounds));
  EXPECT_EQ(rig.first().reach, 16);
}

TEST(Memcheck, SurvivesSizesAndAddressesThatWrap) {
  Rig rig;
  const std::uint64_t huge = std::uint64_t{1} << 62U;
  const Batch lanes{.lane_bytes = huge, .lanes = 4, .stride = static_cast<std::int64_t>(huge)};
  EXPECT_THAT(rig.access(lanes), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(rig.access({.lane_bytes = UINT64_MAX, .first = 8}), ElementsAre(0));
  EXPECT_THAT(rig.access({.lane_bytes = 4, .first = -Rig::base - 2}), ElementsAre(0));
  EXPECT_THROW(rig.access({.lanes = 2, .thread = 1023, .thread_per_lane = true}),
               std::out_of_range);
  const std::array<Address, 1> too_few{};
  EXPECT_THROW(rig.access({.lanes = 2, .addresses = too_few}), std::invalid_argument);
}

TEST(Memcheck, KnowsEachOtherKind) {
  Rig rig;
  rig.access({.lane_bytes = 4, .alignment = 4, .first = 4});
  rig.buffer.writable = false;
  rig.read(0, 0);
  EXPECT_THAT(rig.problems(), IsEmpty());

  rig.access({.lane_bytes = 4, .alignment = 4, .first = 2});
  rig.update(0, 0, false, false);
  rig.buffer.freed = true;
  rig.read(0, 0);
  rig.checker.check(TargetId::none, {});
  EXPECT_THAT(rig.problems(), ElementsAre(Problem::misaligned, Problem::permission,
                                          Problem::use_after_free, Problem::wild_pointer));
}

TEST(Memcheck, CountsAMillionErrorsAsOne) {
  Rig rig(0);
  rig.access({.lanes = 1'000'000, .stride = 1});
  ASSERT_EQ(rig.problems().size(), 1);
  EXPECT_EQ(rig.first().lanes, 1'000'000);
}

TEST(Memcheck, StillDropsWhenItIsOff) {
  Rig rig(0, {.memcheck = false});
  EXPECT_THAT(rig.access({}), ElementsAre(0));
  EXPECT_THAT(rig.problems(), IsEmpty());
}

TEST(View, CoversTheBytesOfItsElementsAndNoOthers) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    // A slice with steps of a transposed tensor.
    std::vector<View::Dimension> dimensions;
    std::set<std::uint64_t> bytes{6, 7};
    for (std::uint64_t stride = 2, axes = random() % 4; axes != 0; --axes) {
      const View::Dimension axis{1 + (random() % 3), stride * (1 + (random() % 2))};
      stride = (axis.stride * (axis.count - 1)) + (stride * (1 + (random() % 2)));
      dimensions.push_back(axis);
      for (const std::uint64_t byte : std::set(bytes)) {
        for (std::uint64_t index = 1; index < axis.count; ++index) {
          bytes.insert(byte + (index * axis.stride));
        }
      }
    }
    std::ranges::shuffle(dimensions, random);
    const View view(6, 2, dimensions);
    for (std::uint64_t at = 0; at < view.end() + 4; ++at) {
      ASSERT_EQ(view.covers(at, 3),
                bytes.count(at) + bytes.count(at + 1) + bytes.count(at + 2) == 3);
    }
    std::set<std::uint64_t> visited;
    view.for_each_stretch([&](std::uint64_t offset, std::uint64_t count) {
      while (count != 0) visited.insert(offset + --count);
    });
    ASSERT_EQ(visited, bytes);
  }
  EXPECT_FALSE(View(0, 4, {{0, 4}}).covers(0, 1));
  EXPECT_TRUE(View(0, 4, {{3, 8}, {3, 8}}).covers(32, 4));
}

TEST(Initcheck, AgreesWithAByteByByteModel) {
  std::mt19937 random(2);
  for (int round = 0; round < 20; ++round) {
    std::vector<char> model(9000, 0);
    WrittenBytes written;
    written.forget(model.size());
    for (int step = 0; step < 300; ++step) {
      const std::uint64_t offset = random() % model.size();
      const std::uint64_t bytes = std::min<std::uint64_t>(random() % 200, model.size() - offset);
      const std::span range(&model[offset], bytes);
      ASSERT_EQ(written.clone().count_unwritten(offset, bytes), std::ranges::count(range, 0));
      written.mark(offset, bytes);
      std::ranges::fill(range, 1);
    }
  }
}

TEST(Initcheck, IsExactToTheByte) {
  Rig rig;
  rig.buffer.written.forget(rig.buffer.size);
  rig.write(0, 0, 3);
  rig.read(0, 0, 3);
  rig.access({.operation = Operation::atomic_exchange, .lane_bytes = 4, .first = 8});
  rig.read(0, 8);
  EXPECT_THAT(rig.problems(), IsEmpty());
  rig.read(0, 0, 4);
  EXPECT_THAT(rig.problems(), ElementsAre(Problem::uninitialized));
  EXPECT_EQ(rig.first().bytes, 1);
}

TEST(Initcheck, ForgetsSharedMemoryBetweenBlocks) {
  Rig rig;
  rig.write(0, 0);
  rig.next_block(1);
  rig.checker.renew(rig.target);
  rig.read(1, 0);
  EXPECT_THAT(rig.problems(), ElementsAre(Problem::uninitialized));
}

TEST(TileLaunch, SendsEachLaneToItsOwnTargetOrToTheSpareWord) {
  std::array<std::byte, 16> memory{};
  Buffer left{.base = 0x1000, .size = 8, .contents = memory.data()};
  Buffer right{.base = 0x1008, .size = 8, .contents = &memory[8]};
  TileLaunch launch({}, {2, 3, 1});
  const std::uint64_t a = launch.add_target(left, {}, "`a`");
  const std::uint64_t b = launch.add_target(right, {}, "`b`");
  launch.start_program(5);

  const std::array<Address, 6> pointers{
      a + 0x1004, b + 0x1008, a + 0x1008, b - 4, 0x1000, (a + 0x1000) | TileLaunch::wrapped_bit};
  std::array<Address, 6> places{};
  launch.check({.lane_bytes = 4, .lanes = 6, .addresses = pointers}, places);
  const auto start = reinterpret_cast<Address>(memory.data());
  const Address spare = places[2];
  EXPECT_GE(spare - start, memory.size());
  EXPECT_THAT(places, ElementsAre(start + 4, start + 8, spare, spare, spare, spare));

  std::vector<std::string> messages;
  for (const Violation& each : launch.violations()) messages.push_back(launch.explain(each));
  EXPECT_THAT(
      messages,
      ElementsAre("program (1, 2) read 4 bytes at offset 8 of `a` (8 bytes), and went up to 4 "
                  "bytes past its end",
                  testing::EndsWith("`b` (8 bytes), and went up to 4108 bytes before its start"),
                  testing::EndsWith("at 0x1000, which is in no known buffer"),
                  testing::EndsWith("by an offset that had overflowed 32 bits")));
}

}  // namespace
}  // namespace accelscope::check::access
