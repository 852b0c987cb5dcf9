#include "cli/symbols_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/yaml_document.h"
#include "formats/json_text.h"

namespace accelscope::cli {
namespace {

/// Linux refuses to start a program with a variable of more than 128 KiB.
constexpr std::size_t max_variable_bytes = 127 << 10;

using TextKey = std::pair<std::string_view, std::string DeclaredHook::*>;
constexpr std::array<TextKey, 6> text_keys{{{"symbol", &DeclaredHook::symbol},
                                            {"name", &DeclaredHook::name},
                                            {"domain", &DeclaredHook::domain},
                                            {"min_version", &DeclaredHook::min_version},
                                            {"max_version", &DeclaredHook::max_version},
                                            {"handler", &DeclaredHook::handler}}};

bool is_dotted_pattern(std::string_view text) {
  const auto fits = [](char byte) { return is_name_byte(byte) || byte == '.' || byte == '*'; };
  return !text.empty() && std::ranges::all_of(text, fits) && !text.starts_with('.') &&
         !text.ends_with('.') && text.find("..") == std::string_view::npos;
}

Result<> check_symbol(std::string_view symbol) {
  const std::size_t colon = symbol.find(':');
  const std::string_view module = symbol.substr(0, colon);
  if (colon == std::string_view::npos || !is_dotted_pattern(module) ||
      !is_dotted_pattern(symbol.substr(colon + 1))) {
    return fail("'{}' is not of the form package.module:Class.function", symbol);
  }
  if (module.find('*') < module.find('.'))
    return fail("the first name in a symbol cannot have '*'");
  if (module == "__main__") {
    return fail("the main script is not imported, so it cannot be hooked; use accelscope.span");
  }
  return {};
}

Result<> check_text(std::string_view key, std::string_view text) {
  if (key == "symbol") return check_symbol(text);
  if (!key.ends_with("_version") || text.empty()) return {};
  const bool is_version =
      text.front() >= '0' && text.front() <= '9' && std::ranges::all_of(text, [](char byte) {
        return is_name_byte(byte) || byte == '.' || byte == '+' || byte == '-';
      });
  if (!is_version) return fail("{} must be a version such as 0.5.4, not '{}'", key, text);
  return {};
}

class HookReader {
 public:
  explicit HookReader(std::string_view file) : file_(file) {}

  [[nodiscard]] Result<std::vector<DeclaredHook>> read(const YamlNode& root) const {
    if (root.kind != YamlNode::Kind::list || root.items.empty()) {
      return fault(root, "expected a list of hooks, each starting with `- symbol:`");
    }
    std::vector<DeclaredHook> hooks;
    for (const YamlNode& entry : root.items) {
      auto hook = read_hook(entry);
      if (!hook) return fail(hook.error());
      hooks.push_back(std::move(*hook));
    }
    return hooks;
  }

 private:
  [[nodiscard]] tl::unexpected<Error> fault(const YamlNode& node, std::string_view what) const {
    return fail("{}:{}: {}", file_, node.line, what);
  }

  [[nodiscard]] Result<DeclaredHook> read_hook(const YamlNode& entry) const {
    if (entry.kind != YamlNode::Kind::map)
      return fault(entry, "expected `symbol: MODULE:FUNCTION`");
    DeclaredHook hook{.origin = fmt::format("{}:{}", valid_utf8(file_), entry.line)};
    for (std::size_t index = 0; index < entry.keys.size(); ++index) {
      if (auto read = read_key(entry.keys[index], entry.items[index], hook); !read) {
        return fail(read.error());
      }
    }
    if (hook.symbol.empty()) return fault(entry, "this hook has no `symbol`");
    return hook;
  }

  Result<> read_key(const YamlNode& key, const YamlNode& value, DeclaredHook& hook) const {
    if (key.text == "attributes") return read_attributes(value, hook);
    const auto* known = std::ranges::find(text_keys, key.text, &TextKey::first);
    if (known == text_keys.end()) {
      return fault(key, fmt::format("unknown key '{}'; a hook has symbol, name, domain, "
                                    "min_version, max_version, attributes and handler",
                                    key.text));
    }
    if (value.kind != YamlNode::Kind::text) {
      return fault(value, fmt::format("{} must be one piece of text", key.text));
    }
    if (auto fits = check_text(key.text, value.text); !fits) {
      return fault(value, fits.error().message);
    }
    hook.*known->second = value.text;
    return {};
  }

  Result<> read_attributes(const YamlNode& list, DeclaredHook& hook) const {
    const bool is_null = list.kind == YamlNode::Kind::text && list.text.empty();
    if (list.kind != YamlNode::Kind::list && !is_null) {
      return fault(list, "attributes must be a list, each starting with `- name:`");
    }
    for (const YamlNode& entry : list.items) {
      if (auto read = read_attribute(entry, hook); !read) return read;
    }
    return {};
  }

  Result<> read_attribute(const YamlNode& entry, DeclaredHook& hook) const {
    const YamlNode* name = nullptr;
    const YamlNode* source = nullptr;
    for (std::size_t index = 0; index < entry.keys.size(); ++index) {
      const YamlNode& key = entry.keys[index];
      if (key.text != "name" && key.text != "expr") {
        return fault(key,
                     fmt::format("unknown key '{}'; an attribute has name and expr", key.text));
      }
      (key.text == "name" ? name : source) = &entry.items[index];
    }
    if (name == nullptr || name->text.empty()) return fault(entry, "this attribute has no `name`");
    const auto is_namesake = [&](const auto& other) { return other.first == name->text; };
    if (std::ranges::any_of(hook.attributes, is_namesake)) {
      return fault(*name, fmt::format("this hook has an attribute '{}' already", name->text));
    }
    if (source == nullptr) source = name;
    auto expression = parse_hook_expression(source->text);
    if (!expression) {
      return fault(*source, fmt::format("in `{}`: {}", source->text, expression.error().message));
    }
    hook.attributes.emplace_back(name->text, std::move(*expression));
    return {};
  }

  std::string_view file_;
};

std::string json_of(std::string_view text) {
  std::string json;
  formats::append_json(json, valid_utf8(text));
  return json;
}

std::string json_of(const HookExpression::Step& step) {
  std::string operand = "null";
  if (const auto* index = std::get_if<std::int64_t>(&step.operand))
    operand = std::to_string(*index);
  if (const auto* name = std::get_if<std::string>(&step.operand)) operand = json_of(*name);
  return fmt::format("[{},{}]", json_of(step.operation), operand);
}

std::string json_of(const DeclaredHook& hook) {
  std::string json = fmt::format(R"({{"origin":{})", json_of(hook.origin));
  for (const auto& [key, member] : text_keys) {
    json += fmt::format(",{}:{}", json_of(key), json_of(hook.*member));
  }
  std::vector<std::string> attributes;
  for (const auto& [name, expression] : hook.attributes) {
    std::vector<std::string> steps;
    steps.reserve(expression.steps.size());
    for (const HookExpression::Step& step : expression.steps) steps.push_back(json_of(step));
    attributes.push_back(fmt::format("[{},{},[{}]]", json_of(name), json_of(expression.root),
                                     fmt::join(steps, ",")));
  }
  return fmt::format(R"({},"attributes":[{}]}})", json, fmt::join(attributes, ","));
}

}  // namespace

Result<std::vector<DeclaredHook>> parse_symbols(std::string_view yaml, std::string_view file) {
  return parse_yaml(yaml, file).and_then([&](const YamlNode& root) {
    return HookReader(file).read(root);
  });
}

Result<std::vector<DeclaredHook>> read_symbols(const std::vector<std::string>& files) {
  std::vector<DeclaredHook> all;
  for (const std::string& file : files) {
    const auto hooks = read_file(file).and_then(
        [&](const std::string& yaml) { return parse_symbols(yaml, file); });
    if (!hooks) return fail(hooks.error());
    all.insert(all.end(), hooks->begin(), hooks->end());
  }
  return all;
}

Result<std::string> encode_symbols(const std::vector<DeclaredHook>& hooks) {
  std::string json;
  for (const DeclaredHook& hook : hooks) {
    json += (json.empty() ? "[" : ",") + json_of(hook);
    if (json.size() > max_variable_bytes) {
      return fail("{}: the hooks up to here are too many to pass to the program", hook.origin);
    }
  }
  return json.empty() ? json : json + "]";
}

}  // namespace accelscope::cli
