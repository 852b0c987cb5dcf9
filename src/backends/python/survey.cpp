#include "backends/python/survey.h"

#include "backends/python/torch_objects.h"
#include "backends/python/unicode.h"
#include "base/role.h"
#include "record/recording.h"

namespace accelscope::python {
namespace {

using record::Recording;
using trace::EventKind;

/// Inverted, like every address that the recorder keeps.
constinit std::array<std::atomic<Object>, 16384> named_modules{};

std::atomic<Object>& slot_of(Object module) {
  return named_modules[module * 0x9e37'79b9'7f4a'7c15U >> 50U];
}

/// These wrap a module without being part of the model.
bool is_wrapping(std::string_view name) {
  return name == "_orig_mod" || name.ends_with("_wrapped_module");
}

class Survey {
 public:
  void take(const ScratchList<Node>& nodes) {
    ScratchSet children;
    for_each_of(nodes, Kind::module, [&](Object module) {
      for_each_in(field(module, "_modules"), [&](Object /*name*/, Object child) {
        return children.add(child).first != nullptr;
      });
    });
    for_each_of(nodes, Kind::module, [&](Object module) {
      if (children.find(module) == nullptr) add_module(module, {}, no_parent);
    });
    for (std::size_t next = 0; next < modules_.size(); ++next) name_module(next);
    for (const auto& [start, storage] : storages_.entries()) {
      if (start != 0) tag(start, storage.role, modules_[storage.module].text);
    }
    for_each_of(nodes, Kind::optimizer, [&](Object optimizer) { tag_state(optimizer); });
  }

 private:
  using Name = record::FixedText<240>;

  struct Module {
    Object object;
    Name name;
    std::size_t parent;  ///< It comes earlier in the list.
    StringId text;
  };

  struct Storage {
    std::uintptr_t address;  ///< Of the first tensor that was found in it.
    std::size_t module;
    Role role;
  };

  static constexpr std::size_t no_parent = SIZE_MAX;

  template <class Visit>
  void for_each_of(const ScratchList<Node>& nodes, Kind kind, Visit visit) {
    for (const Node& node : nodes) {
      if (node.object != 0 && kinds_.of(node.object).kind == kind) visit(node.object);
    }
  }

  /// The object's dict keeps the result alive.
  static Object field(Object object, std::string_view name) {
    return value_in(Owned(api.instance_dict(object, nullptr)), name);
  }

  void add_module(Object module, const Name& name, std::size_t parent) {
    if (kinds_.of(module).kind == Kind::module && seen_.add(module).second)
      modules_.push({module, name, parent, StringId::none});
  }

  void name_module(std::size_t index) {
    Module module = modules_[index];
    const Object children = field(module.object, "_modules");
    const Name given = module.name;
    if (module.name.view().empty()) module.name << short_name_of_type(type_of(module.object));
    StringId text = StringId::none;
    if (Recording recording; recording) {
      text = Recording::definitions().string(module.name.view());
      recording.write(
          {.address = module.object, .value = row(text), .kind = EventKind::module_name});
    }
    modules_[index].text = text;
    slot_of(module.object) = ~module.object;
    for (const auto& [registry, role] :
         {std::pair("_parameters", Role::weights), std::pair("_buffers", Role::buffers)}) {
      for_each_in(field(module.object, registry), [&, role = role](Object /*name*/, Object tensor) {
        if (const auto [known, added] = module_of_.add(tensor); added) *known = text;
        for_each_plain(tensor, [&](Object plain) { add_storage(plain, role, index); });
        tag_gradient(tensor);
        return true;
      });
    }
    for_each_in(children, [&](Object key, Object child) {
      Name name = is_wrapping(ascii_of(key)) ? given : module.name;
      if (!is_wrapping(ascii_of(key)) && is(key, TypeFlag::string))
        name << "." << read_string(key, *api.layout).view();
      add_module(child, name, index);
      return true;
    });
  }

  /// A flat parameter belongs to the module that all of its tensors lie under.
  /// A weight that is merely tied belongs to the first module that has it.
  void add_storage(Object tensor, Role role, std::size_t module) {
    const std::uintptr_t address = address_of(tensor);
    if (address == 0) return;
    const auto [storage, added] =
        storages_.add(address - getters_.offset_of(tensor, kinds_.of(tensor)));
    if (added) *storage = {address, module, role};
    if (storage == nullptr || storage->address == address) return;
    if (role == Role::weights) storage->role = role;
    std::size_t known = storage->module;
    while (known != module && known != no_parent && module != no_parent) {
      std::size_t& later = known > module ? known : module;
      later = modules_[later].parent;
    }
    if (known == module && known != no_parent) storage->module = known;
  }

  /// Sharding and bucketing allocate gradients outside the nodes of the backward pass.
  void tag_gradient(Object tensor) {
    const TypeFacts facts = kinds_.of(tensor);
    if (facts.kind == Kind::tensor || facts.kind == Kind::wrapper_tensor) {
      const Owned gradient(getters_.gradient_of(tensor, facts));
      if (gradient != 0) tag_tensor(gradient, Role::gradients, StringId::none);
    }
  }

  void tag_state(Object optimizer) {
    for_each_in(field(optimizer, "state"), [&](Object parameter, Object state) {
      const StringId* known = module_of_.find(parameter);
      const StringId module = known != nullptr ? *known : StringId::none;
      for_each_in(state, [&](Object /*name*/, Object value) {
        tag_tensor(value, Role::optimizer_state, module);
        for (const Object each : items_of(value)) tag_tensor(each, Role::optimizer_state, module);
        return true;
      });
      return true;
    });
  }

  /// A sharded or a quantised tensor has the real ones in its slots or its dict.
  template <class Visit>
  void for_each_plain(Object tensor, Visit visit) {
    if (kinds_.of(tensor).kind != Kind::wrapper_tensor) return visit(tensor);
    for_each_child(tensor, [&](Object child) {
      visit(child);
      for_each_in(child, [&](Object /*name*/, Object value) {
        visit(value);
        return true;
      });
      return true;
    });
  }

  std::uintptr_t address_of(Object object) {
    const TypeFacts facts = kinds_.of(object);
    return facts.kind == Kind::tensor ? getters_.address_of(object, facts) : 0;
  }

  void tag_tensor(Object tensor, Role role, StringId module) {
    for_each_plain(tensor, [&](Object plain) { tag(address_of(plain), role, module); });
  }

  static void tag(std::uintptr_t address, Role role, StringId module) {
    if (Recording recording; recording && address != 0) {
      recording.write(
          {.address = address, .value = static_cast<std::uint64_t>(role), .kind = EventKind::role});
      recording.append({.address = address, .value = row(module), .kind = EventKind::in_module});
    }
  }

  Kinds kinds_;
  TensorGetters getters_;
  ScratchSet seen_;
  ScratchList<Module> modules_;
  ScratchMap<StringId> module_of_;
  ScratchMap<Storage> storages_;  ///< By where they start.
};

}  // namespace

void write_survey(const ScratchList<Node>& nodes) { Survey().take(nodes); }

bool is_module_named(Object module) { return slot_of(module) == ~module; }

}  // namespace accelscope::python
