#include "backends/pytorch/operators.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/python/python.h"
#include "backends/pytorch/forward_lines.h"
#include "backends/pytorch/observer.h"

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
  std::array<Running, 24> running{};
  std::uintptr_t unjudged_site = 0;  ///< Where the operator that starts next is dispatched from.
  std::uint32_t skipped = 0;
  const void* optimizer_step = nullptr;  ///< The outermost, since one may wrap another.

  Running* evaluating() {
    const std::size_t level = depth == 0 ? 0 : running[depth - 1].evaluation;
    return level == 0 ? nullptr : &running[level - 1];
  }
};

[[gnu::tls_model("initial-exec")]] constinit thread_local OperatorStack operators;

bool only_allocates(std::string_view name) {
  return name.starts_with("aten::empty") || name.starts_with("aten::new_empty") ||
         name.starts_with("aten::resize_");
}

/// Views and the like. Those that may have to copy do so through another operator.
bool never_names_a_block(std::string_view name) {
  constexpr std::array<std::string_view, 21> names{
      "as_strided", "resolve_conj", "resolve_neg",  "fill_",   "zero_",          "t",
      "transpose",  "view",         "_unsafe_view", "reshape", "_reshape_alias", "expand",
      "select",     "slice",        "narrow",       "permute", "squeeze",        "unsqueeze",
      "detach",     "to",           "result_type"};
  constexpr std::string_view prefix = "aten::";
  return only_allocates(name) ||
         (name.starts_with(prefix) && std::ranges::count(names, name.data() + prefix.size()) != 0);
}

/// By place of dispatch: its address, and in the low byte how often in a row only such operators
/// came from there. Most places serve one operator, but the boxed ones serve all.
constinit std::array<std::atomic<std::uintptr_t>, 2048> sites{};
constexpr std::uintptr_t trusted_after = 16;
constexpr std::uintptr_t distrusted = 0xff;

std::atomic<std::uintptr_t>& entry_of(std::uintptr_t site) {
  return sites[site * 0x9e37'79b9'7f4a'7c15U >> 53U];
}

[[gnu::noinline]] void judge_site(std::uintptr_t site, const char* name) {
  const std::uintptr_t entry = entry_of(site).load(std::memory_order_relaxed);
  const std::uintptr_t count =
      entry >> 8U == site ? std::min((entry & 0xffU) + 1, trusted_after) : 1;
  entry_of(site).store(site << 8U | (never_names_a_block(name) ? count : distrusted),
                       std::memory_order_relaxed);
}

NoContext on_start(const void* function) {
  if (!is_scoped(function) || operators.depth == operators.running.size()) return {};
  const char* name = observed_name(function);
  if (operators.unjudged_site != 0) judge_site(std::exchange(operators.unjudged_site, 0), name);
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

FrameId operator_frame() {
  std::string_view name;
  for (std::size_t depth = operators.depth; depth != 0; --depth) {
    name = operators.running[depth - 1].name;
    if (!only_allocates(name)) break;
  }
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
  const StackId stack = recording.stack({.site = site, .top = operator_frame()});
  if (const Running* running = operators.evaluating()) {
    return definitions.on_top_of(
        stack, definitions.context_frame(trace::FrameKind::backward,
                                         running->name + evaluation.size(), row(running->forward)));
  }
  if (operators.optimizer_step == nullptr) return stack;
  return definitions.on_top_of(stack, definitions.context_frame(trace::FrameKind::optimizer, ""));
}

bool is_needless(std::uintptr_t site, std::span<const std::uintptr_t> callbacks) {
  operators.unjudged_site = 0;
  if (operators.depth == 0) return false;
  site = record::code_address(site);
  const std::uintptr_t entry = entry_of(site).load(std::memory_order_relaxed);
  if (entry == (site << 8U | distrusted)) return false;
  // Now and then one is let through, in case the place serves others too.
  if (entry != (site << 8U | trusted_after) || ++operators.skipped % 61 == 0) {
    operators.unjudged_site = site;
    return false;
  }
  // A small vector that points into itself, with one pair of functions. Any other layout fails
  // this.
  return callbacks[0] == record::address_of(&callbacks[2]) &&
         static_cast<std::uint32_t>(callbacks[1]) == 1 &&
         callbacks[2] == reinterpret_cast<std::uintptr_t>(on_start);
}

trace::Phase current_phase() {
  if (operators.evaluating() != nullptr) return trace::Phase::backward;
  return operators.optimizer_step != nullptr ? trace::Phase::optimizer : trace::Phase::other;
}

}  // namespace accelscope::pytorch
