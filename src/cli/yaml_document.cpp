#include "cli/yaml_document.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

namespace accelscope::cli {
namespace {

constexpr std::size_t max_depth = 16;

/// Aliases are copied, so a small file can describe a huge tree.
constexpr std::size_t max_weight = 4 << 20;
constexpr std::size_t node_weight = 100;

std::string text_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

/// Puts a tree together from the parser's events.
class TreeBuilder {
 public:
  Result<> add(const yaml_event_t& event) {
    const std::size_t line = event.start_mark.line + 1;
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT:
        if (root_) return fail("a second document starts here");
        return {};
      case YAML_SEQUENCE_START_EVENT:
        return open({.kind = YamlNode::Kind::list, .line = line}, event.data.sequence_start.anchor);
      case YAML_MAPPING_START_EVENT:
        return open({.kind = YamlNode::Kind::map, .line = line}, event.data.mapping_start.anchor);
      case YAML_SCALAR_EVENT:
        return open(scalar(event, line), event.data.scalar.anchor).and_then([&] {
          return close();
        });
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return close();
      case YAML_ALIAS_EVENT:
        return copy(text_of(event.data.alias.anchor));
      default:
        return {};
    }
  }

  YamlNode take() { return std::move(root_).value_or(YamlNode{}); }

 private:
  struct Subtree {
    YamlNode node;
    std::string anchor;
    std::size_t weight = 0;
    std::size_t depth = 1;
  };

  static YamlNode scalar(const yaml_event_t& event, std::size_t line) {
    const auto& data = event.data.scalar;
    std::string text(reinterpret_cast<const char*>(data.value), data.length);
    if (data.style == YAML_PLAIN_SCALAR_STYLE && (text == "~" || text == "null")) text.clear();
    return {.line = line, .text = std::move(text)};
  }

  Result<> open(YamlNode node, const yaml_char_t* anchor) {
    const std::size_t weight = node_weight + node.text.size();
    return push({std::move(node), text_of(anchor), weight});
  }

  Result<> copy(const std::string& anchor) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) return fail("there is no anchor '{}' above", anchor);
    return push(found->second).and_then([&] { return close(); });
  }

  Result<> push(Subtree subtree) {
    if (open_.size() + subtree.depth > max_depth) return fail("this is nested too deeply");
    weight_ += subtree.weight;
    if (weight_ > max_weight) return fail("the file is too large");
    open_.push_back(std::move(subtree));
    return {};
  }

  Result<> close() {
    Subtree done = std::move(open_.back());
    open_.pop_back();
    if (!done.anchor.empty()) anchors_[done.anchor] = {done.node, "", done.weight, done.depth};
    if (open_.empty()) {
      root_ = std::move(done.node);
      return {};
    }
    open_.back().weight += done.weight;
    open_.back().depth = std::max(open_.back().depth, done.depth + 1);
    return append(open_.back().node, std::move(done.node));
  }

  static Result<> append(YamlNode& parent, YamlNode child) {
    const bool is_key =
        parent.kind == YamlNode::Kind::map && parent.keys.size() == parent.items.size();
    if (is_key && child.kind != YamlNode::Kind::text) return fail("a key must be text");
    if (is_key && std::ranges::count(parent.keys, child.text, &YamlNode::text) != 0) {
      return fail("the key '{}' is given twice; is a '-' missing?", child.text);
    }
    (is_key ? parent.keys : parent.items).push_back(std::move(child));
    return {};
  }

  std::vector<Subtree> open_;
  std::map<std::string, Subtree> anchors_;
  std::size_t weight_ = 0;
  std::optional<YamlNode> root_;
};

/// An error in the encoding has only an offset.
std::size_t line_of_problem(const yaml_parser_t& parser, std::string_view yaml) {
  if (parser.error != YAML_READER_ERROR) return parser.problem_mark.line + 1;
  const auto breaks = std::ranges::count(yaml.substr(0, parser.problem_offset), '\n');
  return static_cast<std::size_t>(breaks) + 1;
}

}  // namespace

Result<YamlNode> parse_yaml(std::string_view yaml, std::string_view file) {
  if (yaml.empty()) return YamlNode{};
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return fail("{}: out of memory", file);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(yaml.data()),
                               yaml.size());
  TreeBuilder tree;
  for (bool more = true; more;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      return fail("{}:{}: not valid YAML: {}", file, line_of_problem(parser, yaml),
                  parser.problem == nullptr ? "out of memory" : parser.problem);
    }
    const Result<> added = tree.add(event);
    const std::size_t line = event.start_mark.line + 1;
    more = event.type != YAML_STREAM_END_EVENT;
    yaml_event_delete(&event);
    if (!added) return fail("{}:{}: {}", file, line, added.error().message);
  }
  return tree.take();
}

}  // namespace accelscope::cli
