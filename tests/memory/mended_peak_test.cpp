#include "memory/mended_peak.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace accelscope::memory {
namespace {

TEST(MendedPeak, AgreesWithKeepingEveryInstant) {
  struct Open {
    MendedPeak::Mark mark;
    std::size_t since;
    std::uint64_t bytes;
  };
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    Levels levels;
    MendedPeak mended;
    std::array<std::vector<std::uint64_t>, stretch_kinds> curves;
    std::vector<Open> open;
    for (int turn = 0; turn < 60 || !open.empty(); ++turn) {
      const auto action = turn < 60 ? random() % 3 : 2;
      if (action == 0) {
        const std::uint64_t level = 10'000 + random() % 100;
        levels.add(level);
        for (auto& curve : curves) curve.push_back(level);
      } else if (action == 1) {
        open.push_back({mended.begin_stretch(levels), curves[0].size(), random() % 100});
      } else if (!open.empty()) {
        std::swap(open[random() % open.size()], open.back());
        const auto [mark, since, bytes] = open.back();
        open.pop_back();
        const std::size_t kind = random() % (stretch_kinds + 1);
        std::optional<Stretch> stretch;
        if (kind < stretch_kinds) {
          stretch = static_cast<Stretch>(kind);
          for (std::size_t at = since; at < curves[kind].size(); ++at) curves[kind][at] -= bytes;
        }
        mended.end_stretch(mark, stretch, bytes, levels);
      }
    }
    for (std::size_t kind = 0; kind < stretch_kinds; ++kind) {
      ASSERT_EQ(mended.peak(static_cast<Stretch>(kind), levels), std::ranges::max(curves[kind]))
          << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace accelscope::memory
