#include "backends/python/heap_walk.h"

namespace accelscope::python {
namespace {

using record::load_from;

/// They take 40 bytes each.
constexpr std::size_t max_nodes = 2'000'000;

constexpr Step item{Step::Kind::item};
constexpr Step through{Step::Kind::through};

/// A key that the program's text would have, and not an id or a user's data.
bool is_a_name(std::string_view key) {
  const auto is_letter = [](char each) {
    return each == '_' || ((each | 0x20) >= 'a' && (each | 0x20) <= 'z');
  };
  return !key.empty() && key.size() <= 40 && std::ranges::all_of(key, is_letter);
}

/// An `nn.Module` keeps these in dicts, but the program reads them as attributes.
bool is_registry(std::string_view name) {
  return name == "_modules" || name == "_parameters" || name == "_buffers";
}

/// The start of a `PyArrayObject`.
struct Array {
  std::array<Object, 2> head;
  const Object* data;
  int rank;
  const std::size_t* extents;
  const std::intptr_t* strides;
  Object base;
  Object element;
  int flags;
};

}  // namespace

HeapWalk::HeapWalk(const Limits& limits) : limits_(limits) { partial_ = !nodes_.push({}); }

HeapWalk::~HeapWalk() {
  for (const Node& node : nodes_) api.decrease(node.object);
}

void HeapWalk::push(const Node& node) {
  if (nodes_.size() != 0 && nodes_.size() < max_nodes && nodes_.push(node)) {
    api.increase(node.object);
  } else {
    partial_ = true;
  }
}

void HeapWalk::add_globals(Object name, Object dict) {
  seen_.add(dict);
  Node node = extend({}, 0, dict, {Step::Kind::module, name});
  node.has_attributes = true;
  push(node);
}

void HeapWalk::add_root(Object object, Step step) {
  current_ = {};
  current_row_ = 0;
  reach(object, step);
}

void HeapWalk::enter(Step step) {
  const bool is_root = step.kind < Step::Kind::attribute;
  const auto row = static_cast<std::uint32_t>(nodes_.size());
  push(extend(is_root ? Node{} : current_, is_root ? 0 : current_row_, 0, step));
  if (nodes_.size() == row) return;
  current_ = nodes_[row];
  current_row_ = row;
}

void HeapWalk::reach(Object object, Step step, bool has_attributes) {
  if (object == 0) return;
  if (current_.anchor != 0) vote(object);
  const Kind kind = kinds_.of(object).kind;
  // A character takes up to four bytes.
  if (kind == Kind::leaf || (kind == Kind::text && size_of(object) * 4 < limits_.least_bytes))
    return;
  const auto [place, added] = seen_.add(object);
  partial_ = partial_ || place == nullptr;
  if (!added) return;
  Node node = extend(current_, current_row_, object, step);
  node.has_attributes = has_attributes;
  push(node);
}

/// Boyer and Moore's majority vote, for each quarter of an arena.
void HeapWalk::vote(Object object) {
  Vote* vote = votes_.add((object >> 18U) + 1).first;
  if (vote == nullptr) return;
  if (vote->lead == 0) *vote = {current_.anchor, 0, object};
  vote->lead = vote->anchor == current_.anchor ? vote->lead + 1 : vote->lead - 1;
}

void HeapWalk::hold(std::uintptr_t address, std::uint64_t bytes) {
  if (address != 0 && bytes >= limits_.least_bytes) holdings_.push({address, current_row_});
}

bool HeapWalk::has_room_for(std::size_t& count) {
  partial_ = partial_ || count >= limits_.most_items;
  return count++ < limits_.most_items;
}

void HeapWalk::open_container(std::size_t size) {
  constexpr std::size_t large = 64;
  if (size >= large && current_.anchor == 0 && !current_.has_attributes)
    current_.anchor = current_row_;
}

void HeapWalk::open_dict(Object dict) {
  constexpr std::size_t most_named = 16;
  constexpr std::size_t most_bytes_per_entry = 128;
  hold(word_at(dict + 32), size_of(dict) * most_bytes_per_entry);
  open_container(size_of(dict));
  std::size_t count = 0;
  for_each_in(dict, [&](Object key, Object value) {
    if (current_.has_attributes && is(key, TypeFlag::string)) {
      const bool hidden = is_registry(ascii_of(key)) && is(value, TypeFlag::dict);
      reach(value, hidden ? through : Step{Step::Kind::attribute, key}, hidden);
    } else {
      const bool named = size_of(dict) <= most_named && is_a_name(ascii_of(key));
      reach(value, named ? Step{Step::Kind::named_item, key} : item);
      reach(key, item);
    }
    return has_room_for(count);
  });
}

void HeapWalk::open_items(Object container, std::size_t size) {
  open_container(size);
  const Object dict = existing_dict_of(container);
  reach(dict, through, true);
  std::size_t count = 0;
  for_each_child(container, [&](Object child) {
    if (child != type_of(container)) reach(child, item);
    return has_room_for(count);
  });
}

void HeapWalk::open_function(Object function) {
  reach(api.defaults_of(function), Step::literal(".__defaults__"));
  reach(api.keyword_defaults_of(function), Step::literal(".__kwdefaults__"));
  const auto cells = items_of(api.closure_of(function));
  if (cells.empty()) return;
  const Owned names(api.attribute(api.code_of(function), "co_freevars"));
  const std::uint32_t row = current_row_;
  seen_.add(api.closure_of(function));
  enter(Step::literal(".<closure>"));
  for (std::size_t index = 0; index < std::min(cells.size(), items_of(names).size()); ++index) {
    reach(cells[index], {Step::Kind::attribute, items_of(names)[index]});
  }
  current_row_ = row;
  current_ = nodes_[row];
}

/// The slots of a frame that was cleared are stale, so only what the collector sees is followed.
void HeapWalk::open_locals(Object owner, const Frame& frame) {
  frame.for_each_local([&](Object name, Object value) {
    bool live = false;
    for_each_child(owner, [&](Object child) {
      live = live || child == value;
      return !live;
    });
    if (live) reach(value, {Step::Kind::attribute, name});
  });
}

void HeapWalk::open_generator(Object generator) {
  const std::optional<Frame> frame = Frame::suspended_in(generator);
  if (!frame) return;
  constexpr const char* locals = ".<locals>";
  if (api.layout->minor == 10) return reach(word_at(generator + 16), Step::literal(locals));
  const std::uint32_t row = current_row_;
  enter(Step::literal(locals));
  open_locals(generator, *frame);
  current_row_ = row;
  current_ = nodes_[row];
}

/// It has a dict with a dict of attributes for each thread.
void HeapWalk::open_per_thread(Object object) {
  for_each_child(object, [&](Object child) {
    for_each_in(child, [&](Object key, Object attributes) {
      if (!is(key, TypeFlag::string)) reach(attributes, through, is(attributes, TypeFlag::dict));
      return true;
    });
    return true;
  });
}

void HeapWalk::open_array(Object object) {
  constexpr int of_objects = 17;
  constexpr int contiguous = 0x3;
  const auto array = load_from<Array>(object);
  std::size_t size = 1;
  for (const std::size_t extent : std::span(array.extents, array.rank)) size *= extent;
  // A small view keeps all of its base.
  hold(record::address_of(array.data), array.base != 0 ? UINT64_MAX : size * 64);
  reach(array.base, Step::literal(".base"));
  if (load_from<int>(array.element + 28) != of_objects || (array.flags & contiguous) == 0) return;
  open_container(size);
  for (std::size_t count = 0; count < size && has_room_for(count);)
    reach(array.data[count - 1], item);
}

void HeapWalk::open_tensor(Object tensor, const TypeFacts& facts) {
  hold(getters_.address_of(tensor, facts));
  if (facts.kind == Kind::storage) return;
  reach(Owned(getters_.gradient_of(tensor, facts)), Step::literal(".grad"));
  if (!limits_.with_graphs) return;
  // Asking a view for its node may rebuild that, and its base has the same graph behind it.
  const Owned base(getters_.base_of(tensor, facts));
  if (base != 0 && kinds_.of(base).kind != Kind::leaf) return reach(base, through);
  reach(Owned(getters_.node_of(tensor, facts)), Step::literal(".grad_fn.<saved tensors>"));
}

void HeapWalk::open_fields(Object object, Kind kind) {
  const Object dict = existing_dict_of(object);
  reach(dict, through, true);
  if (kind == Kind::type) return;
  std::size_t count = 0;
  for_each_child(object, [&](Object child) {
    Step step{Step::Kind::field, count};
    // A tensor that a node has directly is an attribute of a custom function's context.
    const bool is_inner = kind == Kind::graph_node && kinds_.of(child).kind != Kind::tensor;
    if (kind == Kind::link || is_inner || kind == Kind::wrapper_tensor) step = through;
    if (kind == Kind::traceback)
      step = type_of(child) == type_of(object) ? through : Step::literal(".<locals>");
    if (kind == Kind::cache)
      step = Step::literal(is(child, TypeFlag::dict) ? ".<cache>" : ".<cache>[*]");
    if (child != type_of(object)) reach(child, step);
    return has_room_for(count);
  });
}

bool HeapWalk::advance() {
  if (next_ >= nodes_.size()) return false;
  current_row_ = next_++;
  current_ = nodes_[current_row_];
  const Object object = current_.object;
  if (object == 0) return true;
  const TypeFacts facts = kinds_.of(object);
  switch (facts.kind) {
    case Kind::leaf:
      return true;
    case Kind::text:
      hold(object);
      return true;
    case Kind::bytearray:
    case Kind::numbers:
      hold(word_at(object + (facts.kind == Kind::bytearray ? 32 : 24)), size_of(object) * 16);
      break;
    case Kind::stream:
      reach(word_at(object + 16), through);
      break;
    case Kind::per_thread:
      open_per_thread(object);
      break;
    case Kind::frame:
      open_locals(object, Frame::of(object));
      break;
    case Kind::generator:
      open_generator(object);
      break;
    case Kind::sequence:
      hold(is(object, TypeFlag::list) ? word_at(object + 24) : object, size_of(object) * 16);
      open_items(object, size_of(object));
      return true;
    case Kind::set:
      hold(word_at(object + 40), word_at(object + 24) * 128);
      open_items(object, word_at(object + 24));
      return true;
    case Kind::dict:
      open_dict(object);
      if (name_of_type(type_of(object)) == "dict") return true;
      break;
    case Kind::function:
      open_function(object);
      break;
    case Kind::array:
      open_array(object);
      break;
    case Kind::tensor:
    case Kind::wrapper_tensor:
    case Kind::storage:
      if (limits_.with_tensors) open_tensor(object, facts);
      break;
    case Kind::graph_node:
      if (limits_.with_graphs)
        for_each_kept(object, facts, [&](Object kept) { reach(kept, through); });
      break;
    default:
      break;
  }
  open_fields(object, facts.kind);
  return true;
}

}  // namespace accelscope::python
