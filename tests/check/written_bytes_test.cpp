#include "check/access/written_bytes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

namespace accelscope::check::access {
namespace {

constexpr std::uint64_t size = 8400;

struct Pair {
  WrittenBytes written;
  std::vector<char> model = std::vector<char>(size, 1);
};

void change_at_random(std::mt19937& random, Pair& to, const Pair& from) {
  const std::uint64_t bytes = 1 + (random() % (random() % 4 == 0 ? size : 200));
  const std::uint64_t offset = random() % (size - bytes + 1);
  const auto choice = random() % 16;
  if (choice == 0) {
    to.written.forget(size);
    std::ranges::fill(to.model, 0);
  } else if (choice < 4) {
    to.written.mark(offset, bytes);
    std::fill_n(&to.model[offset], bytes, 1);
  } else if (choice < 10) {
    const std::uint64_t aligned = offset / 8 * 8;
    EXPECT_EQ(to.written.has_all(aligned, 8),
              std::count(&to.model[aligned], &to.model[aligned] + 8, 0) == 0);
    to.written.mark_small(aligned, 8);
    std::fill_n(&to.model[aligned], 8, 1);
  } else {
    const std::uint64_t source = random() % (size - bytes + 1);
    to.written.copy(offset, from.written, source, bytes, size);
    std::copy_n(&std::vector(from.model)[source], bytes, &to.model[offset]);
  }
}

TEST(WrittenBytes, AgreesWithAByteForEachByte) {
  std::mt19937 random(1);
  std::array<Pair, 2> pairs;
  for (int step = 0; step < 1500; ++step) {
    Pair& to = pairs.at(random() % 2);
    change_at_random(random, to, pairs.at(random() % 2));
    ASSERT_EQ(to.written.is_complete(), std::ranges::count(to.model, 0) == 0) << step;
    const std::uint64_t from = random() % size;
    ASSERT_EQ(to.written.count_unwritten(from, size),
              std::count(&to.model[from], to.model.data() + size, 0))
        << step;
  }
}

}  // namespace
}  // namespace accelscope::check::access
