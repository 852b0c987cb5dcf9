#include "backends/python/roots.h"

#include "backends/python/frames.h"

namespace accelscope::python {
namespace {

/// `sys.modules` may have objects of any kind.
bool is_module(Object object) {
  return std::ranges::any_of(resolution_order_of(type_of(object)),
                             [](Object type) { return name_of_type(type) == "module"; });
}

/// Calls `visit(name, dict)`.
template <class Visit>
void for_each_module(Visit visit) {
  for_each_in(api.modules(), [&](Object name, Object module) {
    const Object dict = is_module(module) ? existing_dict_of(module) : 0;
    if (is(name, TypeFlag::string) && is(dict, TypeFlag::dict)) visit(name, dict);
    return true;
  });
}

/// `__file__` is among the first few names, where a module has one.
bool is_users_module(Object name, Object dict) {
  Object file = 0;
  int left = 12;
  for_each_in(dict, [&](Object key, Object value) {
    if (ascii_of(key) == "__file__") file = value;
    return file == 0 && --left != 0;
  });
  return ascii_of(name) == "__main__" || !is_library_file(file);
}

void add_frames(HeapWalk& walk, bool of_libraries) {
  ScratchList<Frame> frames;
  for_each_thread([&](std::uintptr_t thread) {
    Frame::for_each_of(thread, [&](const Frame& frame) {
      return is_library_file(frame.file()) != of_libraries || frames.push(frame);
    });
  });
  // The outermost first: it has the object for longest, and the others were only passed it.
  for (std::size_t index = frames.size(); index-- != 0;) {
    const Frame frame = frames[index];
    const Object name = value_in(walk.has_seen(frame.globals()) ? 0 : frame.globals(), "__name__");
    if (is(name, TypeFlag::string)) walk.add_globals(name, frame.globals());
    walk.enter({Step::Kind::function, frame.function_name()});
    frame.for_each_local(
        [&](Object local, Object value) { walk.reach(value, {Step::Kind::attribute, local}); });
  }
}

void add_traceback(HeapWalk& walk, Object traceback) {
  for (; traceback != 0 && name_of_type(type_of(traceback)) == "traceback";
       traceback = word_at(traceback + 16)) {
    const Object frame = word_at(traceback + 24);
    walk.add_root(frame, {Step::Kind::function, Frame::of(frame).function_name()});
  }
}

}  // namespace

void add_users_roots(HeapWalk& walk) {
  walk.fence_off(api.modules());
  for_each_in(api.modules(), [&](Object /*name*/, Object module) {
    if (!is_module(module)) return true;
    walk.fence_off(module);
    if (const Object dict = existing_dict_of(module)) walk.fence_off(dict);
    return true;
  });
  for (const bool main : {true, false}) {
    for_each_module([&](Object name, Object dict) {
      if ((ascii_of(name) == "__main__") == main && is_users_module(name, dict))
        walk.add_globals(name, dict);
    });
  }
  // This puts the globals in the queue before the locals.
  for (std::size_t count = walk.nodes().size(); count > 1; --count) walk.advance();
  add_frames(walk, false);

  std::array<Object, 3> handled{};
  api.handled_exception(handled.data(), &handled[1], &handled[2]);
  add_traceback(walk, handled[2]);
  std::ranges::for_each(handled, api.decrease);
  add_traceback(walk, api.from_sys("last_traceback"));
}

void add_library_frames(HeapWalk& walk) { add_frames(walk, true); }

void add_library_modules(HeapWalk& walk) {
  for_each_module([&](Object name, Object dict) {
    if (!is_users_module(name, dict)) walk.add_globals(name, dict);
  });
  for_each_in(api.modules(), [&](Object name, Object entry) {
    if (is(name, TypeFlag::string)) walk.add_root(entry, {Step::Kind::module, name});
    return true;
  });
}

void add_unnamed_roots(HeapWalk& walk, std::span<const Object> objects) {
  // The list itself has one reference to each.
  ScratchMap<std::int64_t> unexplained;
  for (const Object object : objects) {
    std::int64_t* count = walk.has_seen(object) ? nullptr : unexplained.add(object).first;
    if (count != nullptr) *count = std::int64_t{record::load_from<std::uint32_t>(object)} - 1;
  }
  for (const auto& [object, count] : unexplained.entries()) {
    if (object == 0) continue;
    for_each_child(object, [&](Object child) {
      if (std::int64_t* known = unexplained.find(child)) --*known;
      return true;
    });
  }
  for (const Object object : objects) {
    const std::int64_t* count = unexplained.find(object);
    if (count != nullptr && *count > 0)
      walk.add_root(object, {Step::Kind::unnamed, type_of(object)});
  }
}

}  // namespace accelscope::python
