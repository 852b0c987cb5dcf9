#include "backends/python/objects.h"

#include <algorithm>

namespace accelscope::python {

using record::load_from;

constinit Api api;

bool Api::find_in(const record::LoadedObject& python) {
  bool all = true;
  const auto find = [&]<class Function>(Function*& slot, const char* name) {
    slot = python.function<Function>(name);
    all = all && slot != nullptr;
  };
  find(is_initialized, "Py_IsInitialized");
  find(add_pending_call, "Py_AddPendingCall");
  find(take_gil, "PyGILState_Ensure");
  find(release_gil, "PyGILState_Release");
  find(this_thread, "PyThreadState_Get");
  find(this_interpreter, "PyInterpreterState_Get");
  find(first_thread, "PyInterpreterState_ThreadHead");
  find(next_thread, "PyThreadState_Next");
  find(increase, "Py_IncRef");
  find(decrease, "Py_DecRef");
  find(disable_collector, "PyGC_Disable");
  find(enable_collector, "PyGC_Enable");
  find(is_collected, "PyObject_IS_GC");
  find(clear_error, "PyErr_Clear");
  find(handled_exception, "PyErr_GetExcInfo");
  find(modules, "PyImport_GetModuleDict");
  find(from_sys, "PySys_GetObject");
  find(next_in_dict, "PyDict_Next");
  find(instance_dict, "PyObject_GenericGetDict");
  find(attribute, "PyObject_GetAttrString");
  find(call, "PyObject_CallFunctionObjArgs");
  find(make_list, "PyList_New");
  find(to_address, "PyLong_AsVoidPtr");
  find(closure_of, "PyFunction_GetClosure");
  find(code_of, "PyFunction_GetCode");
  find(defaults_of, "PyFunction_GetDefaults");
  find(keyword_defaults_of, "PyFunction_GetKwDefaults");
  true_object = data_in(python, "_Py_TrueStruct");
  return all && true_object != 0;
}

std::uintptr_t data_in(const record::LoadedObject& python, const char* name) {
  void* found = nullptr;
  record::LoadedObject::find_if([&](const record::LoadedObject& program) {
    found = program.symbol(name);
    return true;
  });
  return record::address_of(found != nullptr ? found : python.symbol(name));
}

std::span<const Object> items_of(Object sequence) {
  if (is(sequence, TypeFlag::list))
    return {load_from<const Object*>(sequence + 24), size_of(sequence)};
  if (!is(sequence, TypeFlag::tuple)) return {};
  // Since 3.14 a tuple keeps its hash in front of its items.
  return {reinterpret_cast<const Object*>(sequence + (api.layout->minor >= 14 ? 32 : 24)),
          size_of(sequence)};
}

std::string_view ascii_of(Object string) {
  constexpr std::uint8_t compact_ascii = 0x60;
  if (!is(string, TypeFlag::string) ||
      (load_from<std::uint8_t>(string + string_state) & compact_ascii) != compact_ascii)
    return {};
  return {reinterpret_cast<const char*>(string + api.layout->ascii_header_bytes), size_of(string)};
}

Object value_in(Object dict, std::string_view key) {
  Object found = 0;
  for_each_in(dict, [&](Object name, Object value) {
    if (ascii_of(name) == key) found = value;
    return found == 0;
  });
  return found;
}

Object definer_of(Object type, std::string_view name) {
  for (const Object each : resolution_order_of(type)) {
    if (value_in(dict_of_type(each), name) != 0) return each;
  }
  return 0;
}

Object existing_dict_of(Object object) {
  const Object type = type_of(object);
  const auto offset = load_from<std::intptr_t>(type + 288);
  // In front of the collector's header; where 3.12 has values instead, it sets the lowest bit.
  if (api.layout->minor >= 11 && has_flag(type, TypeFlag::managed_dict)) {
    const Object dict = word_at(object - 24);
    return (dict & 1U) == 0 ? dict : 0;
  }
  return offset > 0 ? word_at(object + offset) : 0;
}

CollectedObjects::CollectedObjects() {
  // A new object is the last in the youngest generation's ring, so its successor is that ring's
  // head. The two older heads follow, each after a threshold and a count.
  constexpr std::uintptr_t header_bytes = 16;
  constexpr std::uintptr_t generation_bytes = 24;
  const auto link_at = [](std::uintptr_t at) { return word_at(at) & ~std::uintptr_t{3}; };
  std::uintptr_t youngest = 0;
  if (const Owned newest(api.make_list(0)); newest != 0) youngest = link_at(newest - header_bytes);
  whole_ = youngest != 0;
  for (std::uintptr_t generation = 0; generation < 3 && whole_; ++generation) {
    const std::uintptr_t head = youngest + generation * generation_bytes;
    for (std::uintptr_t at = link_at(head); at != head && whole_; at = link_at(at)) {
      whole_ = objects_.push(at + header_bytes);
      if (whole_) api.increase(at + header_bytes);
    }
  }
}

CollectedObjects::~CollectedObjects() { std::ranges::for_each(objects_, api.decrease); }

}  // namespace accelscope::python
