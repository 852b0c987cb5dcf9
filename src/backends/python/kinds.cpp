#include "backends/python/kinds.h"

namespace accelscope::python {
namespace {

constexpr auto kinds_by_name = std::to_array<std::pair<std::string_view, Kind>>({
    {"str", Kind::text},
    {"bytes", Kind::text},
    {"bytearray", Kind::bytearray},
    {"array.array", Kind::numbers},
    {"_io.BytesIO", Kind::stream},
    {"dict", Kind::dict},
    {"list", Kind::sequence},
    {"tuple", Kind::sequence},
    {"collections.deque", Kind::sequence},
    {"set", Kind::set},
    {"frozenset", Kind::set},
    {"type", Kind::type},
    {"function", Kind::function},
    {"frame", Kind::frame},
    {"generator", Kind::generator},
    {"coroutine", Kind::generator},
    {"async_generator", Kind::generator},
    {"traceback", Kind::traceback},
    {"_thread._local", Kind::per_thread},
    {"cell", Kind::link},
    {"memoryview", Kind::link},
    {"managedbuffer", Kind::link},
    {"functools._lru_cache_wrapper", Kind::cache},
    {"numpy.ndarray", Kind::array},
    {"torch._C.TensorBase", Kind::tensor},
    {"torch._C._TensorBase", Kind::tensor},
    {"torch._C.StorageBase", Kind::storage},
    {"torch._C._StorageBase", Kind::storage},
});

bool is_defined_in(Object type, std::string_view module) {
  return ascii_of(value_in(dict_of_type(type), "__module__")) == module;
}

/// Cython has its own "generator", with another layout.
bool is_the_interpreters(Object type) {
  const auto home = record::LoadedObject::containing(type);
  return home && (home->is_main_program() ||
                  home->contains(reinterpret_cast<std::uintptr_t>(api.increase)));
}

}  // namespace

TypeFacts Kinds::classify(Object type) {
  for (const Object base : resolution_order_of(type)) {
    const std::string_view name = name_of_type(base);
    if (name == "Module" && is_defined_in(base, "torch.nn.modules.module")) return {Kind::module};
    if (name == "Optimizer" && is_defined_in(base, "torch.optim.optimizer"))
      return {Kind::optimizer};
    // A class of the program's own may be called anything, but has no dot in its name.
    if (has_flag(base, TypeFlag::heap) && name.find('.') == std::string_view::npos) continue;
    const auto* known =
        std::ranges::find(kinds_by_name, name, [](const auto& each) { return each.first; });
    if (known == kinds_by_name.end()) {
      if (value_in(dict_of_type(base), "next_functions") != 0) return {Kind::graph_node, base};
      continue;
    }
    if (name.find('.') == std::string_view::npos && !is_the_interpreters(base)) continue;
    const Object dispatcher =
        known->second == Kind::tensor ? definer_of(type, "__torch_dispatch__") : 0;
    const bool wraps = dispatcher != 0 && !is_defined_in(dispatcher, "torch") &&
                       !is_defined_in(dispatcher, "torch._tensor");
    return {wraps ? Kind::wrapper_tensor : known->second, base};
  }
  return {has_flag(type, TypeFlag::collected) ? Kind::other : Kind::leaf};
}

}  // namespace accelscope::python
