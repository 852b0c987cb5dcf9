#pragma once

// PyTorch's objects, through the getters of its C types: a subclass may override the names.

#include "backends/python/kinds.h"

namespace accelscope::python {

/// While it lasts, no getter calls a `__torch_function__` or a mode.
class PlainTensors {
 public:
  PlainTensors();
  PlainTensors(const PlainTensors&) = delete;
  PlainTensors& operator=(const PlainTensors&) = delete;
  PlainTensors(PlainTensors&&) = delete;
  PlainTensors& operator=(PlainTensors&&) = delete;
  ~PlainTensors();

  /// If not, tensors must be left alone.
  [[nodiscard]] bool is_in_force() const { return guard_ != 0; }

 private:
  Object guard_ = 0;
};

/// The getters that a search uses for each tensor.
class TensorGetters {
 public:
  /// An address in a tensor's or a storage's memory, or 0.
  std::uintptr_t address_of(Object object, const TypeFacts& facts);

  /// How many bytes into its storage a tensor starts.
  std::uintptr_t offset_of(Object tensor, const TypeFacts& facts);

  // Each gives a new reference, or 0.
  Object gradient_of(Object tensor, const TypeFacts& facts);
  Object node_of(Object tensor, const TypeFacts& facts);
  Object base_of(Object tensor, const TypeFacts& facts);

 private:
  void learn(const TypeFacts& facts);

  Object data_ptr_ = 0;
  Object is_lazy_copy_ = 0;
  Object storage_offset_ = 0;
  Object element_size_ = 0;
  Object grad_ = 0;
  Object grad_fn_ = 0;
  Object base_ = 0;
  Object is_leaf_ = 0;
  Object retains_grad_ = 0;
};

/// A new reference to what a C type's getter gives for `object`, or 0.
Object get(Object getter, Object object);

/// Calls `visit` for the nodes after an autograd node, and for the tensors that it keeps. The
/// `_saved_` attributes would run unpack hooks and recompute checkpoints; the raw ones do not.
template <class Visit>
void for_each_kept(Object node, const TypeFacts& facts, Visit visit) {
  const auto visit_saved = [&](Object saved) {
    if (name_of_type(type_of(saved)).ends_with("SavedTensor"))
      visit(Owned(api.attribute(saved, "data")));
  };
  for_each_in(dict_of_type(facts.native_base), [&](Object key, Object getter) {
    const std::string_view name = ascii_of(key);
    if (name == "variable") {
      visit(Owned(get(getter, node)));
    } else if (name == "next_functions") {
      const Owned edges(get(getter, node));
      for (const Object edge : items_of(edges)) {
        if (!items_of(edge).empty()) visit(items_of(edge).front());
      }
    } else if (name.starts_with("_raw_saved_")) {
      const Owned saved(get(getter, node));
      if (saved != 0) visit_saved(saved);
      std::ranges::for_each(items_of(saved), visit_saved);
    }
    return true;
  });
}

}  // namespace accelscope::python
