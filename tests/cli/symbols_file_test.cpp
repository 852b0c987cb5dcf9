#include "cli/symbols_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace accelscope::cli {
namespace {

using testing::StartsWith;

std::string error_of(std::string_view yaml) {
  const auto parsed = parse_symbols(yaml, "f");
  return parsed ? "" : parsed.error().message;
}

TEST(SymbolsFile, ReadsEveryKey) {
  const auto hooks = parse_symbols(
      "\xEF\xBB\xBF"
      R"(# With a byte order mark.
- symbol: a.b:C.d
  name: step
  domain: Mine
  min_version: 0.10
  max_version: "1.2rc1"
  handler: ~
  attributes: &shared
    - {name: size, expr: return | len}
    - name: rid
- {symbol: "a.*:*.d", attributes: *shared}
)",
      "f");
  ASSERT_TRUE(hooks) << hooks.error().message;
  ASSERT_EQ(hooks->size(), 2);
  const DeclaredHook& hook = hooks->front();
  EXPECT_EQ(std::tie(hook.origin, hook.symbol, hook.name, hook.domain, hook.handler),
            std::tuple("f:2", "a.b:C.d", "step", "Mine", ""));
  EXPECT_EQ(std::tie(hook.min_version, hook.max_version), std::tuple("0.10", "1.2rc1"));
  const decltype(hook.attributes) attributes{{"size", {"return", {{"len", {}}}}},
                                             {"rid", {"rid", {}}}};
  EXPECT_EQ(hook.attributes, attributes);
  EXPECT_EQ(hooks->back().attributes, attributes);
}

TEST(SymbolsFile, EachErrorNamesItsLine) {
  const std::string start = "- symbol: a:b\n";
  const std::string attributes = start + "  attributes:\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "f:1: expected a list of hooks"},
      {"# Nothing.\n", "f:1: expected a list of hooks"},
      {"symbol: a:b\n", "f:1: expected a list of hooks"},
      {start + "- a:b\n", "f:2: expected `symbol:"},
      {start + "- name: x\n", "f:2: this hook has no `symbol`"},
      {start + "- symbol: a.b\n", "f:2: 'a.b' is not of the form"},
      {start + "- symbol: a:b:c\n", "f:2: 'a:b:c' is not of the form"},
      {start + "- symbol: a*.b:c\n", "f:2: the first name in a symbol cannot have '*'"},
      {start + "- symbol: __main__:c\n", "f:2: the main script is not imported"},
      {start + "  nmae: x\n", "f:2: unknown key 'nmae'"},
      {start + "  name: [x]\n", "f:2: name must be one piece of text"},
      {start + "  symbol: c:d\n", "f:2: the key 'symbol' is given twice"},
      {start + "  min_version: new\n", "f:2: min_version must be a version"},
      {start + "  attributes: x\n", "f:2: attributes must be a list"},
      {attributes + "  - expr: x\n", "f:3: this attribute has no `name`"},
      {attributes + "  - name: x\n    exp: y\n", "f:4: unknown key 'exp'"},
      {attributes + "  - name: x\n    expr: y()\n", "f:4: in `y()`: `y` cannot be called"},
      {attributes + "  - name: x\n  - name: x\n", "f:4: this hook has an attribute 'x' already"},
      {start + "\tname: x\n", "f:2: not valid YAML"},
      {start + "  name: \xff\n", "f:2: not valid YAML"},
      {start + "  name: *x\n", "f:2: there is no anchor 'x'"},
      {start + "---\n" + start, "f:2: a second document"},
      {start + "- " + std::string(100'000, '['), "f:2: this is nested too deeply"},
  };
  for (const auto& [yaml, error] : cases) EXPECT_THAT(error_of(yaml), StartsWith(error));
}

TEST(SymbolsFile, AliasesCannotFillMemory) {
  std::string yaml = "- &0 [x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    yaml += fmt::format("- &{0} [*{1}, *{1}, *{1}, *{1}, *{1}, *{1}]\n", level, level - 1);
  }
  EXPECT_THAT(error_of(yaml), testing::HasSubstr("too large"));
}

}  // namespace
}  // namespace accelscope::cli
