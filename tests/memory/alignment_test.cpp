#include "memory/alignment.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace accelscope::memory {
namespace {

using Word = std::vector<std::uint64_t>;

Word random_word(std::mt19937& random, std::size_t length, std::uint64_t letters) {
  Word word(length);
  for (std::uint64_t& letter : word) letter = random() % letters;
  return word;
}

std::size_t longest_common(const Word& first, const Word& second) {
  std::vector<std::size_t> row(second.size() + 1);
  for (const std::uint64_t letter : first) {
    const std::vector<std::size_t> above = row;
    for (std::size_t at = 0; at < second.size(); ++at)
      row[at + 1] = letter == second[at] ? above[at] + 1 : std::max(above[at + 1], row[at]);
  }
  return row.back();
}

/// Checks that the walk takes every item once, and only equal ones together.
std::size_t pairs_of(const Word& first, const Word& second, std::size_t reach) {
  std::size_t x = 0;
  std::size_t y = 0;
  std::size_t pairs = 0;
  for (const Move move : align(first, second, reach)) {
    if (move == Move::both) {
      EXPECT_EQ(first.at(x), second.at(y));
      ++pairs;
    }
    if (move != Move::second_only) ++x;
    if (move != Move::first_only) ++y;
  }
  EXPECT_EQ(std::pair(x, y), std::pair(first.size(), second.size()));
  return pairs;
}

TEST(Alignment, IsBestWithinItsReachAndValidBeyond) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const Word first = random_word(random, random() % 20, 3);
    const Word second = random_word(random, random() % 20, 3);
    EXPECT_EQ(pairs_of(first, second, 40), longest_common(first, second));
    EXPECT_LE(pairs_of(first, second, 3), longest_common(first, second));
  }
}

TEST(Alignment, FollowsALongLoopWithMoreEditsThanItsReach) {
  Word first;
  Word second;
  for (int step = 0; step < 10'000; ++step) {
    first.insert(first.end(), {1, 2, 3, 4});
    second.insert(second.end(), {1, 2, 9, 3, 4});
  }
  EXPECT_EQ(pairs_of(first, second, 64), first.size());
}

TEST(Alignment, GetsThroughLongSequencesWithNothingInCommon) {
  EXPECT_EQ(pairs_of(Word(100'000, 1), Word(100'000, 2), 64), 0U);
}

}  // namespace
}  // namespace accelscope::memory
