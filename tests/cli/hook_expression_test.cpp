#include "cli/hook_expression.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace accelscope::cli {
namespace {

using testing::HasSubstr;

std::string error_of(std::string_view text) {
  const auto parsed = parse_hook_expression(text);
  return parsed ? "" : parsed.error().message;
}

TEST(HookExpression, PipesAndPythonSyntaxMeanTheSame) {
  const HookExpression expected{"this", {{"attr", "batch"}, {"len", {}}, {"str", {}}}};
  EXPECT_EQ(parse_hook_expression("this | attr batch | len | str"), expected);
  EXPECT_EQ(parse_hook_expression("str(len(this.batch))"), expected);
  EXPECT_EQ(parse_hook_expression(" len( this|attr batch )|str "), expected);
}

TEST(HookExpression, TakesItemsByNumberAndByKey) {
  EXPECT_EQ(
      parse_hook_expression("args[-1]['a|b'][\"it's\"] | each rid"),
      (HookExpression{"args", {{"item", -1}, {"item", "a|b"}, {"item", "it's"}, {"each", "rid"}}}));
}

TEST(HookExpression, AParameterMayBeNamedLikeAConversion) {
  EXPECT_EQ(parse_hook_expression("len | str"), (HookExpression{"len", {{"str", {}}}}));
}

TEST(HookExpression, NothingElseCanBeCalled) {
  EXPECT_THAT(error_of("__import__('os')"), HasSubstr("`__import__` cannot be called"));
  EXPECT_THAT(error_of("len(print(x))"), HasSubstr("`print` cannot be called"));
  EXPECT_THAT(error_of("queue.pop()"), HasSubstr("a method cannot be called"));
}

TEST(HookExpression, SaysWhereItStopped) {
  EXPECT_EQ(error_of(""), "expected a parameter's name or `return` at the end");
  EXPECT_EQ(error_of("a + b"), "expected '.', '[' or '|' at `+ b`");
  EXPECT_EQ(error_of("a | sum"), "expected attr, each, len, str, int, float or bool at `sum`");
  EXPECT_EQ(error_of("a | attr"), "expected an attribute's name at the end");
  EXPECT_EQ(error_of("a[b]"), "expected a number or a quoted key at `b]`");
  EXPECT_EQ(error_of("a[1:2]"), "expected ']' at `:2]`");
  EXPECT_EQ(error_of("a['b]"), "a quote is not closed");
  EXPECT_EQ(error_of("len(a"), "expected ')' at the end");
  EXPECT_EQ(error_of("a)"), "expected '.', '[' or '|' at `)`");
  EXPECT_THAT(error_of("a[99999999999999999999]"), HasSubstr("expected a number"));
}

}  // namespace
}  // namespace accelscope::cli
