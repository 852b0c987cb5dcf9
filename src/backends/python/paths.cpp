#include "backends/python/paths.h"

#include <bit>

#include "backends/python/unicode.h"
#include "trace/event.h"

namespace accelscope::python {
namespace {

using record::load_from;
using record::PathText;
using Kind = Step::Kind;

constexpr std::uint8_t max_words = 14;

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  return (std::rotl(a, 29) ^ b) * 0x9e37'79b9'7f4a'7c15U | 1U;
}

/// The name of a slot or a C member that has `child`, or 0.
Object member_name(Object parent, Object child) {
  constexpr int object_member = 6;
  constexpr int checked_object_member = 16;
  Object found = 0;
  for (const Object type : resolution_order_of(type_of(parent))) {
    for_each_in(dict_of_type(type), [&](Object name, Object descriptor) {
      if (name_of_type(type_of(descriptor)) != "member_descriptor" ||
          word_at(descriptor + 16) != type)
        return true;
      const std::uintptr_t member = word_at(descriptor + 40);
      const int kind = load_from<int>(member + 8);
      const bool is_object = kind == object_member || kind == checked_object_member;
      if (is_object && word_at(parent + word_at(member + 16)) == child) found = name;
      return found == 0;
    });
  }
  return found;
}

void add_field(PathText& path, Object parent, Object child) {
  Object found = member_name(parent, child);
  const auto compare = [&](Object name, Object value) {
    if (value == child && is(name, TypeFlag::string)) found = name;
    return found == 0;
  };
  // Since 3.11 an instance has values, but no dict until someone asks.
  const bool inline_values =
      api.layout->minor >= 11 && has_flag(type_of(parent), TypeFlag::managed_dict);
  if (found == 0 && inline_values) for_each_in(Owned(api.instance_dict(parent, nullptr)), compare);
  if (found != 0) {
    path << "." << read_string(found, *api.layout).view();
  } else if (name_of_type(type_of(child)) == "traceback") {
    path << ".__traceback__";
  } else {
    path << ".<" << short_name_of_type(type_of(child)) << ">";
  }
}

void add_word(PathText& path, const Node& node, Object parent) {
  const auto name = [&] { return read_string(node.key, *api.layout); };
  switch (node.step) {
    case Kind::module:
      path << name().view();
      break;
    case Kind::function:
      path << name().view() << ".<locals>";
      break;
    case Kind::unnamed:
      path << "<unnamed " << short_name_of_type(node.key) << ">";
      break;
    case Kind::garbage:
      path << trace::garbage_path << " " << short_name_of_type(node.key) << ">";
      break;
    case Kind::attribute:
      path << "." << name().view();
      break;
    case Kind::named_item:
      path << "['" << name().view() << "']";
      break;
    case Kind::item:
      path << "[*]";
      break;
    case Kind::literal:
      path << reinterpret_cast<const char*>(node.key);
      break;
    case Kind::field:
      add_field(path, parent, node.object);
      break;
    case Kind::through:
      break;
  }
}

}  // namespace

Node extend(const Node& parent, std::uint32_t parent_row, Object object, Step step) {
  Node node = parent;
  node.object = object;
  node.parent = parent_row;
  node.step = Kind::through;
  node.has_attributes = false;
  if (step.kind == Kind::through || parent.words > max_words) return node;
  if (parent.words == max_words) step = Step::literal("...");
  const std::uint64_t word = mix(mix(static_cast<std::uint64_t>(step.kind), step.key),
                                 step.kind == Kind::field ? type_of(parent.object) : 0);
  node.last_word = static_cast<std::uint32_t>(word >> 32U);
  if (node.last_word == parent.last_word && step.kind != Kind::item) return node;
  node.step = step.kind;
  node.key = step.key;
  node.shape = mix(parent.shape, word);
  ++node.words;
  return node;
}

PathText path_of(const ScratchList<Node>& nodes, std::uint32_t row) {
  std::array<std::uint32_t, max_words + 1> shown{};
  std::size_t count = 0;
  for (; row != 0; row = nodes[row].parent) {
    if (nodes[row].step != Kind::through) shown[count++] = row;
  }
  PathText path;
  while (count != 0) {
    const Node& node = nodes[shown[--count]];
    add_word(path, node, nodes[node.parent].object);
  }
  return path;
}

}  // namespace accelscope::python
