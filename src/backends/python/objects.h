#pragma once

// CPython's objects and C API, without its headers. Everything here needs the GIL.

#include <cstdint>
#include <span>
#include <string_view>

#include "backends/python/layout.h"
#include "backends/python/scratch.h"
#include "record/loaded_object.h"

namespace accelscope::python {

/// A `PyObject*`, or 0.
using Object = std::uintptr_t;

inline std::uintptr_t word_at(std::uintptr_t address) {
  return record::load_from<std::uintptr_t>(address);
}

inline Object type_of(Object object) { return word_at(object + object_type); }
inline std::string_view name_of_type(Object type) {
  return record::load_from<const char*>(type + type_name);
}

/// Without the module that a C type has in front.
inline std::string_view short_name_of_type(Object type) {
  std::string_view name = name_of_type(type);
  name.remove_prefix(name.rfind('.') + 1);
  return name;
}

enum class TypeFlag : std::uint8_t {
  managed_dict = 4,
  heap = 9,
  collected = 14,
  list = 25,
  tuple = 26,
  string = 28,
  dict = 29
};

inline bool has_flag(Object type, TypeFlag flag) {
  return (word_at(type + 168) >> static_cast<unsigned>(flag) & 1U) != 0;
}
inline bool is(Object object, TypeFlag flag) {
  return object != 0 && has_flag(type_of(object), flag);
}

/// Null for most built-in types since 3.12.
inline Object dict_of_type(Object type) { return word_at(type + 264); }

/// Of a list, tuple, dict, deque, string or bytes.
inline std::size_t size_of(Object object) { return word_at(object + 16); }

struct Api {
  const Layout* layout = nullptr;
  int (*is_finalizing)() = nullptr;

  int (*is_initialized)() = nullptr;
  int (*add_pending_call)(int (*)(void*), void*) = nullptr;
  int (*take_gil)() = nullptr;
  void (*release_gil)(int) = nullptr;
  std::uintptr_t (*this_thread)() = nullptr;
  std::uintptr_t (*this_interpreter)() = nullptr;
  std::uintptr_t (*first_thread)(std::uintptr_t) = nullptr;
  std::uintptr_t (*next_thread)(std::uintptr_t) = nullptr;
  void (*increase)(Object) = nullptr;
  void (*decrease)(Object) = nullptr;
  int (*disable_collector)() = nullptr;
  int (*enable_collector)() = nullptr;
  int (*is_collected)(Object) = nullptr;
  void (*clear_error)() = nullptr;
  void (*handled_exception)(Object*, Object*, Object*) = nullptr;
  Object (*modules)() = nullptr;
  Object (*from_sys)(const char*) = nullptr;
  int (*next_in_dict)(Object, std::intptr_t*, Object*, Object*) = nullptr;
  Object (*instance_dict)(Object, void*) = nullptr;
  Object (*attribute)(Object, const char*) = nullptr;
  Object (*call)(Object, ...) = nullptr;
  Object (*make_list)(std::intptr_t) = nullptr;
  std::uintptr_t (*to_address)(Object) = nullptr;
  Object (*closure_of)(Object) = nullptr;
  Object (*code_of)(Object) = nullptr;
  Object (*defaults_of)(Object) = nullptr;
  Object (*keyword_defaults_of)(Object) = nullptr;
  Object true_object = 0;

  /// False if anything is missing.
  bool find_in(const record::LoadedObject& python);
};

extern constinit Api api;

/// The address of one of the interpreter's variables. A program that names it has the copy that
/// counts.
std::uintptr_t data_in(const record::LoadedObject& python, const char* name);

/// A new reference, or 0 after an error, which it clears.
class Owned {
 public:
  explicit Owned(Object object) : object_(object) {
    if (object == 0) api.clear_error();
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  Owned(Owned&&) = delete;
  Owned& operator=(Owned&&) = delete;
  ~Owned() { api.decrease(object_); }

  operator Object() const { return object_; }  // NOLINT(google-explicit-constructor)

 private:
  Object object_;
};

/// Empty for anything but a tuple or a list.
std::span<const Object> items_of(Object sequence);

inline std::span<const Object> resolution_order_of(Object type) {
  return items_of(word_at(type + 344));
}

/// Empty for anything but an ASCII string.
std::string_view ascii_of(Object string);

/// Calls `visit(key, value)` while it returns true, if `dict` is one.
template <class Visit>
void for_each_in(Object dict, Visit visit) {
  std::intptr_t position = 0;
  Object key = 0;
  Object value = 0;
  while (is(dict, TypeFlag::dict) && api.next_in_dict(dict, &position, &key, &value) != 0 &&
         visit(key, value)) {
  }
}

/// A borrowed reference, or 0. It hashes nothing, and so calls no key's `__eq__`.
Object value_in(Object dict, std::string_view key);

/// The first type in the method resolution order whose own dict has `name`, or 0.
Object definer_of(Object type, std::string_view name);

/// The object's dict, if it exists yet; or 0.
Object existing_dict_of(Object object);

/// Calls `visit(child)` for what the collector would see, while it returns true.
template <class Visit>
void for_each_child(Object object, Visit visit) {
  using Visitor = int(Object, void*);
  auto* traverse = record::load_from<int (*)(Object, Visitor*, void*)>(type_of(object) + 184);
  if (traverse == nullptr || api.is_collected(object) == 0) return;
  traverse(
      object,
      [](Object child, void* context) {
        return child == 0 || (*static_cast<Visit*>(context))(child) ? 0 : 1;
      },
      &visit);
}

/// A reference to each object that `gc.get_objects()` would return. That call would run the
/// program's audit hooks, and its list would show in the program's peak.
class CollectedObjects {
 public:
  CollectedObjects();
  CollectedObjects(const CollectedObjects&) = delete;
  CollectedObjects& operator=(const CollectedObjects&) = delete;
  CollectedObjects(CollectedObjects&&) = delete;
  CollectedObjects& operator=(CollectedObjects&&) = delete;
  ~CollectedObjects();

  [[nodiscard]] bool is_whole() const { return whole_; }
  [[nodiscard]] std::span<const Object> all() const { return {objects_.begin(), objects_.size()}; }

 private:
  ScratchList<Object> objects_;
  bool whole_ = false;
};

}  // namespace accelscope::python
