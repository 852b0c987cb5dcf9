#include "formats/pytorch/pickle.h"

#include <gmock/gmock.h>

#include <random>

#include "formats/pytorch/snapshot_reader.h"
#include "memory/ledger.h"
#include "scratch.h"

namespace accelscope::formats::pytorch {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

constexpr std::uint64_t plenty = 1U << 20U;

std::string text(const std::string& value) {
  return "\x8c"s + static_cast<char>(value.size()) + value;
}

std::string number(const std::string& key, unsigned value) {
  return text(key) + "K" + static_cast<char>(value);
}

std::string entry(const std::string& action, unsigned address, unsigned size) {
  return "}(" + text("action") + text(action) + number("addr", address) + number("size", size) +
         text("frames") + "h\x01u";
}

std::string sample() {
  const std::string frames =
      "]q\x01}(" + text("filename") + text("a.py") + text("name") + text("f") + "ua";
  const std::string block =
      "}(" + number("size", 16) + text("state") + text("active") + text("frames") + frames + "u";
  return "\x80\x04}(" + text("segments") + "]}(" + number("address", 64) +
         number("total_size", 64) + text("blocks") + "]" + block + "aua" + text("device_traces") +
         "]](" + entry("segment_map", 96, 32) + entry("alloc", 96, 8) + entry("oom", 0, 99) +
         entry("free_completed", 96, 8) + entry("segment_unmap", 128, 8) + "eau.";
}

TEST(Pickle, NumbersKeepAllTheirBits) {
  const auto pickle = Pickle::parse(
      "\x80\x02(\x8a\x09\xff\xff\xff\xff\xff\xff\xff\xff\x00J\xff\xff\xff\xff\x8a\x00"
      "\x8a\x09\x00\x00\x00\x00\x00\x00\x00\x00\x01t."s,
      plenty);
  ASSERT_TRUE(pickle);
  std::vector<std::optional<std::uint64_t>> numbers;
  for (const auto value : pickle->items(pickle->root())) numbers.push_back(pickle->number(value));
  EXPECT_THAT(numbers, testing::ElementsAre(UINT64_MAX, std::nullopt, 0, std::nullopt));
}

TEST(Pickle, ItsMemoryIsBounded) {
  const std::string lists = "\x80\x04" + std::string(100'000, ']') + ".";
  EXPECT_THAT(Pickle::parse(lists, plenty).error().message, HasSubstr("more than 1.0 MiB"));
  EXPECT_TRUE(Pickle::parse(lists, 16 * plenty));
  EXPECT_THAT(Pickle::parse("\x80\x02Nr\xff\xff\xff\x7f.", plenty).error().message,
              HasSubstr("out of range"));
}

TEST(Pickle, EveryPrefixIsCutShort) {
  const std::string whole = sample();
  ASSERT_TRUE(Pickle::parse(whole, plenty));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const auto parsed = Pickle::parse(whole.substr(0, size), plenty);
    ASSERT_FALSE(parsed);
    EXPECT_THAT(parsed.error().message, HasSubstr("cut short"));
  }
}

TEST(Snapshot, WhatSurvivesDamageEndsInTheStateThatItGives) {
  const Scratch scratch;
  std::mt19937 random(1);
  int survivors = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string bytes = sample();
    for (int change = 0; change < round % 3; ++change)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    auto snapshot = read_snapshot(scratch.write("damaged", bytes));
    if (!snapshot) continue;
    ++survivors;
    std::uint64_t live = 0;
    for (const auto& [index, device] : snapshot->devices) {
      for (const auto& [address, block] : device.blocks) live += block.bytes;
    }
    SnapshotReader reader(std::move(*snapshot), "damaged");
    memory::Ledger ledger(reader.info);
    for (auto events = reader.next(); !events.empty(); events = reader.next()) ledger.apply(events);
    for (const memory::Pool* pool : ledger.pools()) {
      live -= pool->ledger.now().live.bytes;
      EXPECT_THAT(pool->ledger.faults(), testing::IsEmpty()) << round;
    }
    EXPECT_EQ(live, 0) << round;
  }
  EXPECT_GT(survivors, 1500);
}

}  // namespace
}  // namespace accelscope::formats::pytorch
