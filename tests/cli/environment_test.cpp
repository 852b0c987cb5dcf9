#include "cli/environment.h"

#include <gmock/gmock.h>

namespace accelscope::cli {
namespace {

using testing::Contains;
using testing::IsSupersetOf;

TEST(Environment, TheRecorderGoesFirstAndOnlyOnce) {
  const auto entries = traced_environment({"A=1",
                                           "LD_PRELOAD=/old/" ACCELSCOPE_RECORDER_NAME
                                           " /j.so:/old/lib/accelscope/" ACCELSCOPE_MARKER_NAME,
                                           "ACCELSCOPE_TRACE=/old"},
                                          "/new/r.so", "/t");
  EXPECT_THAT(entries.value(),
              IsSupersetOf({"A=1", "LD_PRELOAD=/new/r.so:/new/" ACCELSCOPE_MARKER_NAME ":/j.so",
                            "ACCELSCOPE_TRACE=/t"}));
  EXPECT_THAT(entries.value(), testing::Not(Contains("ACCELSCOPE_TRACE=/old")));
}

TEST(Environment, AnotherToolKeepsNvtx) {
  const std::string theirs = "NVTX_INJECTION64_PATH=/nsight.so";
  EXPECT_THAT(traced_environment({theirs}, "/r.so", "/t").value(), Contains(theirs));
  EXPECT_THAT(traced_environment({}, "/r.so", "/t").value(),
              Contains("NVTX_INJECTION64_PATH=" ACCELSCOPE_RECORDER_NAME));
}

TEST(Environment, APathThatCannotBePreloadedIsRefused) {
  EXPECT_THAT(traced_environment({}, "/a:b/r.so", "/t").error().message, testing::HasSubstr("':'"));
}

}  // namespace
}  // namespace accelscope::cli
