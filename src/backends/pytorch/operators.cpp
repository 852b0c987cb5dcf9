#include "backends/pytorch/operators.h"

#include <algorithm>
#include <array>

#include "backends/pytorch/forward_lines.h"

namespace accelscope::pytorch {
namespace {

using record::Recording;

/// `std::unique_ptr<at::ObserverContext>`. The destructor makes it travel through memory, as the
/// real one does.
struct NoContext {  // NOLINT(cppcoreguidelines-special-member-functions)
  void* context = nullptr;
  ~NoContext() {}  // NOLINT(modernize-use-equals-default)
};

/// `at::RecordScope`.
enum class Scope : std::uint8_t { function = 0, backward_function = 1, user = 7 };

/// `at::RecordFunctionCallback`. Its tail is a flag for each scope, then more flags that we leave
/// false, so padding it with zeros keeps it right if PyTorch adds some.
struct Callback {
  NoContext (*start)(const void* function);
  void (*end)(const void* function, void* context);
  double probability = 1;
  std::array<bool, 104> flags{};
};

/// Where `at::RecordFunction` has the number of the autograd node that it runs. A wrong guess would
/// find no forward line, since it must also match a number that was noted.
constexpr std::uintptr_t node_number_offset = 200;

constinit record::Next<std::uint64_t(Callback)> add_global_callback(
    "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
constinit record::Next<const char*(const void*)> name_of("_ZNK2at14RecordFunction4nameEv");

/// The engine wraps each node in an operator of this name, which also sums and stores its results.
constexpr std::string_view evaluation = "autograd::engine::evaluate_function: ";

struct Running {
  const void* function;
  const char* name;
  StackId forward;          ///< In an evaluation, the stack that made its node.
  std::uint8_t evaluation;  ///< The depth of the innermost evaluation, or 0.
};

struct OperatorStack {
  std::size_t depth = 0;
  std::array<Running, 24> running{};
  const void* optimizer_step = nullptr;  ///< The outermost, since one may wrap another.

  Running* evaluating() {
    const std::size_t level = depth == 0 ? 0 : running[depth - 1].evaluation;
    return level == 0 ? nullptr : &running[level - 1];
  }
};

[[gnu::tls_model("initial-exec")]] constinit thread_local OperatorStack operators;

NoContext on_start(const void* function) {
  // One that is not a local of our caller's may end on another thread, and its name with it.
  constexpr std::uintptr_t nearby = std::uintptr_t{32} * 1024;
  const bool scoped =
      record::address_of(function) - record::address_of(__builtin_frame_address(0)) < nearby;
  if (!scoped || operators.depth == operators.running.size()) return {};
  const char* name = name_of(function);
  const std::uint8_t outer =
      operators.depth == 0 ? 0 : operators.running[operators.depth - 1].evaluation;
  const bool evaluates =
      name[0] == 'a' && name[1] == 'u' && std::string_view(name).starts_with(evaluation);
  Running& running = operators.running[operators.depth++];
  running = {function, name, StackId::none,
             evaluates ? static_cast<std::uint8_t>(operators.depth) : outer};
  return {};
}

void on_end(const void* function, void* /*context*/) {
  for (std::size_t depth = operators.depth; depth != 0; --depth) {
    if (operators.running[depth - 1].function != function) continue;
    operators.depth = depth - 1;
    if (depth == 1) note_new_nodes();
    return;
  }
}

NoContext on_node_start(const void* function) {
  if (Running* running = operators.evaluating()) {
    running->forward = stack_of_node(
        record::load_from<std::uint64_t>(record::address_of(function) + node_number_offset));
  }
  return on_start(function);
}

NoContext on_scope_start(const void* function) {
  if (operators.optimizer_step == nullptr &&
      std::string_view(name_of(function)).starts_with("Optimizer.step#")) {
    operators.optimizer_step = function;
  }
  return {};
}

void on_scope_end(const void* function, void* /*context*/) {
  static constinit std::atomic<std::uint32_t> surveys{0};
  if (function != operators.optimizer_step) return;
  operators.optimizer_step = nullptr;
  Recording recording;
  if (!recording) return;
  recording.write({.value = static_cast<std::uint64_t>(trace::StepSource::optimizer),
                   .stack = recording.stack({.site = record::caller()}),
                   .kind = trace::EventKind::step});
  // The first step has made the optimizer's state.
  if (surveys < 1 && surveys++ < 1) Recording::want_search(trace::SearchReason::survey);
}

bool only_allocates(std::string_view name) {
  return name.starts_with("aten::empty") || name.starts_with("aten::new_empty") ||
         name.starts_with("aten::resize_");
}

FrameId operator_frame() {
  std::string_view name;
  for (std::size_t depth = operators.depth; depth != 0; --depth) {
    name = operators.running[depth - 1].name;
    if (!only_allocates(name)) break;
  }
  return name.empty() ? FrameId::none : Recording::definitions().operator_frame(name);
}

void listen(Scope scope, Callback callback) {
  callback.flags[static_cast<std::size_t>(scope)] = true;
  add_global_callback(callback);
}

}  // namespace

bool follow_operators() {
  if (add_global_callback.get() == nullptr || name_of.get() == nullptr) return false;
  listen(Scope::function, {on_start, on_end});
  listen(Scope::backward_function, {on_node_start, on_end});
  listen(Scope::user, {on_scope_start, on_scope_end});
  return true;
}

StackId tensor_stack(Recording& recording, const record::CallSite& site) {
  record::Definitions& definitions = Recording::definitions();
  const StackId stack = recording.stack({.site = site, .top = operator_frame()});
  if (const Running* running = operators.evaluating()) {
    return definitions.on_top_of(
        stack, definitions.context_frame(trace::FrameKind::backward,
                                         running->name + evaluation.size(), row(running->forward)));
  }
  if (operators.optimizer_step == nullptr) return stack;
  return definitions.on_top_of(stack, definitions.context_frame(trace::FrameKind::optimizer, ""));
}

trace::Phase current_phase() {
  if (operators.evaluating() != nullptr) return trace::Phase::backward;
  return operators.optimizer_step != nullptr ? trace::Phase::optimizer : trace::Phase::other;
}

}  // namespace accelscope::pytorch
