#include "backends/python/torch_objects.h"

namespace accelscope::python {
namespace {

bool call_method(Object object, const char* name) {
  const Owned method(api.attribute(object, name));
  return method != 0 && Owned(api.call(method, nullptr)) != 0;
}

/// 0 if the method raises, as it does for a sparse tensor.
std::uintptr_t number_from(Object method, Object object) {
  const Owned number(method == 0 ? 0 : api.call(method, object, nullptr));
  return number != 0 && name_of_type(type_of(number)) == "int" ? api.to_address(number) : 0;
}

Object native_function(std::string_view name) {
  const Object native = value_in(api.modules(), "torch._C");
  return native == 0 ? 0 : value_in(existing_dict_of(native), name);
}

/// Read from the `StorageImpl`, since its `data_ptr` may warn or copy. The pointer follows the
/// counts of references, which take two words in older releases.
std::uintptr_t data_of_storage(Object storage, const TypeFacts& facts) {
  const Owned number(get(value_in(dict_of_type(facts.native_base), "_cdata"), storage));
  const std::uintptr_t impl = number == 0 ? 0 : api.to_address(number);
  if (impl == 0) return 0;
  const std::uintptr_t word = word_at(impl + 16);
  return word != 0 && word < 4096 ? word_at(impl + 24) : word;
}

}  // namespace

PlainTensors::PlainTensors() {
  const Object type = native_function("DisableTorchFunction");
  const Owned guard(type == 0 ? 0 : api.call(type, nullptr));
  if (guard == 0 || !call_method(guard, "__enter__")) return;
  guard_ = guard;
  api.increase(guard_);
}

PlainTensors::~PlainTensors() {
  if (guard_ != 0) call_method(Owned(guard_), "__exit__");
}

Object get(Object getter, Object object) {
  constexpr std::uintptr_t get_slot = 272;
  if (getter == 0 || name_of_type(type_of(getter)) != "getset_descriptor") return 0;
  return record::load_from<Object (*)(Object, Object, Object)>(type_of(getter) + get_slot)(
      getter, object, type_of(object));
}

void TensorGetters::learn(const TypeFacts& facts) {
  if (data_ptr_ != 0) return;
  const Object dict = dict_of_type(facts.native_base);
  // The plain one gives a lazy copy its own memory.
  data_ptr_ = value_in(dict, "const_data_ptr");
  if (data_ptr_ == 0) {
    data_ptr_ = value_in(dict, "data_ptr");
    is_lazy_copy_ = native_function("_is_cow_tensor");
  }
  storage_offset_ = value_in(dict, "storage_offset");
  element_size_ = value_in(dict, "element_size");
  grad_ = value_in(dict, "grad");
  grad_fn_ = value_in(dict, "grad_fn");
  base_ = value_in(dict, "_base");
  is_leaf_ = value_in(dict, "is_leaf");
  retains_grad_ = value_in(dict, "retains_grad");
}

std::uintptr_t TensorGetters::address_of(Object object, const TypeFacts& facts) {
  if (facts.kind == Kind::storage) return data_of_storage(object, facts);
  if (facts.kind != Kind::tensor) return 0;
  learn(facts);
  const bool is_lazy =
      is_lazy_copy_ != 0 && Owned(api.call(is_lazy_copy_, object, nullptr)) == api.true_object;
  return is_lazy ? 0 : number_from(data_ptr_, object);
}

std::uintptr_t TensorGetters::offset_of(Object tensor, const TypeFacts& facts) {
  learn(facts);
  return number_from(storage_offset_, tensor) * number_from(element_size_, tensor);
}

Object TensorGetters::gradient_of(Object tensor, const TypeFacts& facts) {
  learn(facts);
  // After a change in place, asking a view whether it is a leaf rebuilds its node, or under
  // inference mode drops that for good.
  const Owned base(get(base_, tensor));
  if (base == 0) return 0;
  if (name_of_type(type_of(base)) != "NoneType") {
    const Owned changes(get(value_in(dict_of_type(facts.native_base), "_version"), tensor));
    if (changes == 0 || api.to_address(changes) != 0) return 0;
  }
  // Any other tensor would print a warning.
  const bool may_have_one = Owned(get(is_leaf_, tensor)) == api.true_object ||
                            Owned(get(retains_grad_, tensor)) == api.true_object;
  return may_have_one ? get(grad_, tensor) : 0;
}

Object TensorGetters::node_of(Object tensor, const TypeFacts& facts) {
  learn(facts);
  return get(grad_fn_, tensor);
}

Object TensorGetters::base_of(Object tensor, const TypeFacts& facts) {
  learn(facts);
  return get(base_, tensor);
}

}  // namespace accelscope::python
