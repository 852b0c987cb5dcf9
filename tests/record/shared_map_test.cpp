#include "record/shared_map.h"

#include <gtest/gtest.h>

#include <thread>

namespace accelscope::record {
namespace {

TEST(SharedMap, KeepsEverythingWhileItCanGrow) {
  SharedMap<std::uint32_t, 16> map;
  for (std::uint32_t key = 1; key <= 20'000; ++key) map.insert(key, key % 7, 3 * key);
  for (std::uint32_t key = 1; key <= 20'000; ++key) {
    std::uint32_t value = 0;
    ASSERT_TRUE(map.find(key, key % 7, value));
    ASSERT_EQ(value, 3 * key);
    ASSERT_FALSE(map.find(key, 7, value));
  }
}

TEST(SharedMap, ForgetsWhenFullButNeverLiesToAReader) {
  SharedMap<std::uint32_t, 10> map;
  std::atomic<std::uint32_t> newest{1};
  std::atomic<int> wrong{0};
  std::jthread reader([&](const std::stop_token& stop) {
    for (std::uint32_t age = 0; !stop.stop_requested(); ++age) {
      const std::uint32_t key = newest - age % std::min(newest.load(), 500U);
      std::uint32_t value = 0;
      if (key != 0 && map.find(key, 0, value) && value != 3 * key) ++wrong;
    }
  });
  for (std::uint32_t key = 1; key <= 500'000; ++key) {
    map.insert(key, 0, 3 * key);
    newest = key;
  }
  reader = {};
  std::uint32_t value = 0;
  EXPECT_EQ(wrong, 0);
  EXPECT_FALSE(map.find(1, 0, value));
  EXPECT_TRUE(map.find(500'000, 0, value));
}

}  // namespace
}  // namespace accelscope::record
