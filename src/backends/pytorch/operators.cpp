#include "backends/pytorch/operators.h"

#include <array>

#include "backends/python/python.h"
#include "backends/pytorch/forward_lines.h"
#include "backends/pytorch/observer.h"
#include "backends/pytorch/quiet_operators.h"

namespace accelscope::pytorch {
namespace {

using record::Recording;

using NoContext = Observer::Context;

/// `at::RecordScope`.
enum class Scope : std::uint8_t { function = 0, backward_function = 1, user = 7 };

/// Where `at::RecordFunction` has the number of the autograd node that it runs. A wrong guess would
/// find no forward line, since it must also match a number that was noted.
constinit std::atomic<std::uintptr_t> node_number_offset{200};

/// Older wheels have libstdc++'s old `std::string`, which is 24 bytes smaller.
constinit record::Next<void()> takes_an_old_string("_ZN3c105ErrorC1ENS_14SourceLocationESs");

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
  const void* optimizer_step = nullptr;  ///< The outermost, since one may wrap another.
  QuietOperators quiet;
  std::array<Running, 24> running{};  ///< Those that were announced.

  Running* evaluating() {
    const std::size_t level = depth == 0 ? 0 : running[depth - 1].evaluation;
    return level == 0 ? nullptr : &running[level - 1];
  }
};

[[gnu::tls_model("initial-exec")]] constinit thread_local OperatorStack operators;

NoContext on_start(const void* function) {
  if (!is_scoped(function) || operators.depth == operators.running.size()) return {};
  const char* name = observed_name(function);
  operators.quiet.hear(name, record::address_of(function));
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
      std::string_view(observed_name(function)).starts_with("Optimizer.step#")) {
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
  // One line may step several optimizers in turn, which together take one step.
  const FrameId optimizer = Recording::definitions().context_frame(trace::FrameKind::optimizer, "",
                                                                   python::stepping_optimizer());
  recording.write({.value = static_cast<std::uint64_t>(trace::StepSource::optimizer),
                   .stack = recording.stack({.site = record::caller(), .top = optimizer}),
                   .kind = trace::EventKind::step});
  // The first step has made the optimizer's state, and by the fourth DDP has rebuilt its buckets.
  const std::uint32_t step = surveys < 4 ? ++surveys : 0;
  if (step == 1 || step == 4) Recording::want_search(trace::SearchReason::survey);
}

/// Stacks grow down, so addresses in them put announced and quiet operators in one order.
FrameId operator_frame(Recording& recording, const record::CallSite& site) {
  const auto place_of = [](std::size_t index) {
    return record::address_of(operators.running[index].function);
  };
  std::size_t depth = operators.depth;
  while (depth != 0 && only_allocates(operators.running[depth - 1].name)) --depth;
  FrameId quiet =
      operators.quiet.innermost(recording, site, depth != 0 ? place_of(depth - 1) : UINTPTR_MAX);
  if (quiet == FrameId::none && depth == 0) {
    quiet = operators.quiet.outermost(recording, site, operators.depth != 0 ? place_of(0) : 0);
  }
  if (quiet != FrameId::none || operators.depth == 0) return quiet;
  const std::string_view name = operators.running[depth != 0 ? depth - 1 : 0].name;
  return name.empty() ? FrameId::none : Recording::definitions().operator_frame(name);
}

void listen(Scope scope, Observer observer) {
  observer.scopes = {};
  observer.scopes[static_cast<std::size_t>(scope)] = true;
  add_observer(observer);
}

}  // namespace

bool follow_operators() {
  if (!can_observe()) return false;
  if (takes_an_old_string.get() != nullptr) node_number_offset = 176;
  listen(Scope::function, {on_start, on_end});
  listen(Scope::backward_function, {on_node_start, on_end});
  listen(Scope::user, {on_scope_start, on_scope_end});
  return true;
}

StackId tensor_stack(Recording& recording, const record::CallSite& site) {
  record::Definitions& definitions = Recording::definitions();
  const StackId stack = recording.stack({.site = site, .top = operator_frame(recording, site)});
  if (const Running* running = operators.evaluating()) {
    return definitions.on_top_of(
        stack, definitions.context_frame(trace::FrameKind::backward,
                                         running->name + evaluation.size(), row(running->forward)));
  }
  if (operators.optimizer_step == nullptr) return stack;
  return definitions.on_top_of(stack, definitions.context_frame(trace::FrameKind::optimizer, ""));
}

bool goes_unannounced(const record::CallSite& site, std::span<const std::uintptr_t> callbacks) {
  // Before PyTorch 2.2 the optional's flag comes first. An address is never odd.
  if (callbacks[0] % 2 == 1) callbacks = callbacks.subspan(1);
  // A small vector that points into itself, with one pair of functions. Any other layout fails
  // this.
  return callbacks[0] == record::address_of(&callbacks[2]) &&
         static_cast<std::uint32_t>(callbacks[1]) == 1 &&
         callbacks[2] == reinterpret_cast<std::uintptr_t>(on_start) && operators.quiet.enter(site);
}

trace::Phase current_phase() {
  if (operators.evaluating() != nullptr) return trace::Phase::backward;
  return operators.optimizer_step != nullptr ? trace::Phase::optimizer : trace::Phase::other;
}

}  // namespace accelscope::pytorch
