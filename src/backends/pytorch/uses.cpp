#include "backends/pytorch/uses.h"

#include "backends/pytorch/installation.h"
#include "backends/pytorch/observer.h"
#include "backends/pytorch/operators.h"

namespace accelscope::pytorch {
namespace {

using record::load_from;
using record::Recording;
using trace::EventKind;

/// `c10::IValue`. Only the first tags have the same numbers in every release.
struct Value {
  static constexpr std::uint32_t tensor = 1;
  static constexpr std::uint32_t storage = 2;

  std::uintptr_t object;
  std::uint32_t tag;
};

constinit record::Next<std::size_t(const void*)> input_count(
    "_ZNK2at14RecordFunction10num_inputsEv");
constinit record::Next<bool(const Value*)> is_tensor_list("_ZNK3c106IValue12isTensorListEv");
constinit record::Next<bool(const Value*)> is_optional_tensor_list(
    "_ZNK3c106IValue20isOptionalTensorListEv");

[[gnu::tls_model("initial-exec")]] constinit thread_local const void* outermost = nullptr;

/// Where the members of a `c10::intrusive_ptr_target` start, or 0 for null and for the undefined
/// tensor. They follow two counts, neither of them 0, which older releases gave 64 bits each.
std::uintptr_t members_of(std::uintptr_t object) {
  const std::uint64_t counts = object == 0 ? 0 : load_from<std::uint64_t>(object + 8);
  if (counts == 0) return 0;
  return object + (counts >> 32U != 0 ? 16 : 24);
}

/// A tensor's is its storage, and a storage's is its data.
std::uintptr_t first_member_of(std::uintptr_t object) {
  const std::uintptr_t members = members_of(object);
  return members == 0 ? 0 : load_from<std::uintptr_t>(members);
}

/// `RecordFunction::inputs_`. It follows a `std::string`, whose size depends on the C++ ABI that
/// PyTorch was built for, and is taken only from where the right count is found.
std::span<const Value> inputs_of(const void* function) {
  const std::size_t count = input_count(function);
  for (const std::uintptr_t offset : {208U, 184U}) {
    const std::uintptr_t at = record::address_of(function) + offset;
    const auto first = load_from<std::uintptr_t>(at);
    if (load_from<std::size_t>(at + 8) == count && first > 0xffff && first % alignof(Value) == 0)
      return {reinterpret_cast<const Value*>(first), count};
  }
  return {};
}

void write_use(Recording& recording, const Value& value) {
  if (value.tag != Value::tensor && value.tag != Value::storage) return;
  const Address data =
      first_member_of(value.tag == Value::tensor ? first_member_of(value.object) : value.object);
  if (data != 0) recording.append({.address = data, .kind = EventKind::use});
}

void write_uses(const Value& input) {
  std::span<const Value> values(&input, 1);
  if (input.tag > Value::storage) {
    if (!is_tensor_list(&input) && !is_optional_tensor_list(&input)) return;
    const std::uintptr_t vector = members_of(input.object);
    if (vector == 0) return;
    values = {reinterpret_cast<const Value*>(load_from<std::uintptr_t>(vector)),
              reinterpret_cast<const Value*>(load_from<std::uintptr_t>(vector + 8))};
  }
  if (Recording recording; recording) {
    for (const Value& value : values) write_use(recording, value);
  }
}

/// These take only a shape or a type from their argument.
bool ignores_contents(std::string_view name) {
  return name.starts_with("aten::new_") || (name.starts_with("aten::") && name.ends_with("_like"));
}

bool is_compiled(std::string_view name) {
  return name.starts_with("Torch-Compiled Region") || name.starts_with("CompiledFunction");
}

Observer::Context on_start(const void* function) {
  const std::string_view name = observed_name(function);
  if (!is_plain_operator(function, name)) {
    if (Recording recording; recording && is_compiled(name))
      recording.write({.kind = EventKind::compiled_code});
    return {};
  }
  if (outermost == nullptr) {
    outermost = function;
    if (Recording recording; recording) {
      recording.write(
          {.stack = tensor_stack(recording, record::caller()), .kind = EventKind::operator_begin});
    }
  }
  // Inner operators count too: they may reach tensors that the outer one was not given.
  if (!ignores_contents(name)) std::ranges::for_each(inputs_of(function), write_uses);
  return {};
}

void on_end(const void* function, void* /*context*/) {
  if (function != outermost) return;
  outermost = nullptr;
  if (Recording recording; recording) recording.write({.kind = EventKind::operator_end});
}

}  // namespace

void follow_uses() {
  const auto torch = Installation::find();
  if (!torch || !torch->has_known_callbacks() || !can_observe() || input_count.get() == nullptr ||
      is_tensor_list.get() == nullptr || is_optional_tensor_list.get() == nullptr) {
    return record::note("waste was not judged: this PyTorch does not show its operators' inputs");
  }
  record::note_component(trace::uses_component, torch->version.view(), torch->c10.path().view());
  add_observer(Observer{.start = on_start, .end = on_end, .needs_inputs = true});
}

}  // namespace accelscope::pytorch
