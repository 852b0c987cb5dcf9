#include "cli/hook_expression.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace accelscope::cli {
namespace {

bool is_conversion(std::string_view name) {
  constexpr std::array<std::string_view, 5> names{"len", "str", "int", "float", "bool"};
  return std::ranges::find(names, name) != names.end();
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Result<HookExpression> parse() {
    if (auto root = read_root(); !root) return fail(root.error());
    while (!at_end()) {
      if (auto step = read_step(); !step) return fail(step.error());
    }
    if (!open_calls_.empty()) return expected("')'");
    return std::move(expression_);
  }

 private:
  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    return rest_.empty();
  }

  bool take(char sign) {
    if (at_end() || rest_.front() != sign) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Empty if there is none.
  std::string take_name() {
    if (at_end() || (rest_.front() >= '0' && rest_.front() <= '9')) return {};
    std::string name(rest_.begin(), std::ranges::find_if_not(rest_, is_name_byte));
    rest_.remove_prefix(name.size());
    return name;
  }

  tl::unexpected<Error> expected(std::string_view what) {
    return at_end() ? fail("expected {} at the end", what)
                    : fail("expected {} at `{}`", what, rest_);
  }

  Result<> read_root() {
    while (true) {
      std::string name = take_name();
      if (name.empty()) return expected("a parameter's name or `return`");
      if (!take('(')) {
        expression_.root = std::move(name);
        return {};
      }
      if (!is_conversion(name)) {
        return fail("`{}` cannot be called; only len, str, int, float and bool can", name);
      }
      open_calls_.push_back(std::move(name));
    }
  }

  Result<> read_step() {
    if (take('.')) return read_member("attr");
    if (take('[')) return read_item();
    if (take('|')) return read_stage();
    if (take('(')) return fail("a method cannot be called, since it might change the program");
    if (open_calls_.empty() || !take(')')) return expected("'.', '[' or '|'");
    expression_.steps.push_back({std::move(open_calls_.back()), {}});
    open_calls_.pop_back();
    return {};
  }

  Result<> read_member(std::string operation) {
    std::string name = take_name();
    if (name.empty()) return expected("an attribute's name");
    expression_.steps.push_back({std::move(operation), std::move(name)});
    return {};
  }

  Result<> read_stage() {
    const std::string_view before = rest_;
    std::string name = take_name();
    if (name == "attr" || name == "each") return read_member(std::move(name));
    if (!is_conversion(name)) {
      rest_ = before;
      return expected("attr, each, len, str, int, float or bool");
    }
    expression_.steps.push_back({std::move(name), {}});
    return {};
  }

  Result<> read_item() {
    if (at_end()) return expected("a number or a quoted key");
    if (rest_.front() == '\'' || rest_.front() == '"') {
      const std::size_t end = rest_.find(rest_.front(), 1);
      if (end == std::string_view::npos) return fail("a quote is not closed");
      expression_.steps.push_back({"item", std::string(rest_.substr(1, end - 1))});
      rest_.remove_prefix(end + 1);
    } else {
      std::int64_t index = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), index);
      if (error != std::errc{}) return expected("a number or a quoted key");
      expression_.steps.push_back({"item", index});
      rest_ = {end, rest_.end()};
    }
    if (!take(']')) return expected("']'");
    return {};
  }

  std::string_view rest_;
  HookExpression expression_;
  std::vector<std::string> open_calls_;
};

}  // namespace

Result<HookExpression> parse_hook_expression(std::string_view text) { return Parser(text).parse(); }

}  // namespace accelscope::cli
