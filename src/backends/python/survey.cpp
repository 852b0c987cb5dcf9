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
      if (children.find(module) == nullptr) add_module(module, {});
    });
    for (std::size_t next = 0; next < modules_.size(); ++next) name_module(modules_[next]);
    for_each_of(nodes, Kind::optimizer, [&](Object optimizer) { tag_state(optimizer); });
  }

 private:
  using Name = record::FixedText<240>;

  struct Module {
    Object object;
    Name name;
  };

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

  void add_module(Object module, const Name& name) {
    if (kinds_.of(module).kind == Kind::module && seen_.add(module).second)
      modules_.push({module, name});
  }

  void name_module(Module module) {
    const Object children = field(module.object, "_modules");
    const Name given = module.name;
    if (module.name.view().empty()) module.name << short_name_of_type(type_of(module.object));
    StringId text = StringId::none;
    if (Recording recording; recording) {
      text = Recording::definitions().string(module.name.view());
      recording.write(
          {.address = module.object, .value = row(text), .kind = EventKind::module_name});
    }
    slot_of(module.object) = ~module.object;
    for (const auto& [registry, role] :
         {std::pair("_parameters", Role::weights), std::pair("_buffers", Role::buffers)}) {
      for_each_in(field(module.object, registry), [&, role = role](Object /*name*/, Object tensor) {
        if (const auto [known, added] = module_of_.add(tensor); added) *known = text;
        tag(tensor, role, text);
        return true;
      });
    }
    for_each_in(children, [&](Object key, Object child) {
      Name name = is_wrapping(ascii_of(key)) ? given : module.name;
      if (!is_wrapping(ascii_of(key)) && is(key, TypeFlag::string))
        name << "." << read_string(key, *api.layout).view();
      add_module(child, name);
      return true;
    });
  }

  void tag_state(Object optimizer) {
    for_each_in(field(optimizer, "state"), [&](Object parameter, Object state) {
      const StringId* known = module_of_.find(parameter);
      const StringId module = known != nullptr ? *known : StringId::none;
      for_each_in(state, [&](Object /*name*/, Object value) {
        tag(value, Role::optimizer_state, module);
        for (const Object each : items_of(value)) tag(each, Role::optimizer_state, module);
        return true;
      });
      return true;
    });
  }

  void tag(Object tensor, Role role, StringId module) {
    if (kinds_.of(tensor).kind != Kind::wrapper_tensor) return tag_plain(tensor, role, module);
    // A sharded or a quantised tensor has the real ones in its slots or its dict.
    for_each_child(tensor, [&](Object child) {
      tag_plain(child, role, module);
      for_each_in(child, [&](Object /*name*/, Object value) {
        tag_plain(value, role, module);
        return true;
      });
      return true;
    });
  }

  void tag_plain(Object tensor, Role role, StringId module) {
    const TypeFacts facts = kinds_.of(tensor);
    const std::uintptr_t address =
        facts.kind == Kind::tensor ? getters_.address_of(tensor, facts) : 0;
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
};

}  // namespace

void write_survey(const ScratchList<Node>& nodes) { Survey().take(nodes); }

bool is_module_named(Object module) { return slot_of(module) == ~module; }

}  // namespace accelscope::python
