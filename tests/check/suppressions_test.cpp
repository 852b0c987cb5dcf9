#include "check/suppressions.h"

#include <gmock/gmock.h>

namespace accelscope::check {
namespace {

TEST(Suppressions, ARuleNamesAKindAKernelAndPerhapsAPlace) {
  const auto rules = parse_suppressions(
      "\xef\xbb\xbf# known\r\n\r\n race\tsoft*  # why\rout-of-* * my src/a.cu:12 \n");
  ASSERT_THAT(rules.value(), testing::SizeIs(2));
  const auto& [any_place, one_line] = std::tie(rules->at(0), rules->at(1));
  EXPECT_TRUE(any_place.matches(FindingKind::race, "void ops::softmax<float>(float*)", "", 0));
  EXPECT_FALSE(any_place.matches(FindingKind::race, "log_softmax", "", 0));
  EXPECT_FALSE(any_place.matches(FindingKind::permission, "softmax", "", 0));
  EXPECT_TRUE(one_line.matches(FindingKind::out_of_bounds, "", "/home/my src/a.cu", 12));
  EXPECT_FALSE(one_line.matches(FindingKind::out_of_bounds, "", "/home/my src/a.cu", 13));
  EXPECT_FALSE(one_line.matches(FindingKind::out_of_bounds, "", "/home/army src/a.cu", 12));
  EXPECT_EQ(parse_suppressions(one_line.text())->at(0).text(), "out-of-* * my src/a.cu:12");
}

TEST(Suppressions, AnErrorNamesItsLine) {
  EXPECT_EQ(parse_suppressions("\nleak *").error().message,
            "2: 'leak' is no kind of finding that check makes");
  EXPECT_EQ(parse_suppressions("race").error().message,
            "1: a kernel's name, or *, must follow 'race'");
  EXPECT_EQ(parse_suppressions("race * a.cu:x").error().message, "1: 'a.cu:x' is not FILE:LINE");
}

TEST(Suppressions, AKernelsBareNameHasNoScopeTemplateOrParameters) {
  EXPECT_EQ(bare_kernel_name("void at::(anonymous namespace)::fill<4, f(int)>(int, a::b)"), "fill");
  EXPECT_EQ(bare_kernel_name("std::enable_if<true, void>::type ns::k<1>(int)"), "k");
  EXPECT_EQ(bare_kernel_name("Softmax_17"), "Softmax_17");
  EXPECT_EQ(bare_kernel_name("(graph)"), "(graph)");
}

}  // namespace
}  // namespace accelscope::check
