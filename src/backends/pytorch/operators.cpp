#include "backends/pytorch/operators.h"

#include <algorithm>
#include <array>

#include "record/recording.h"

namespace accelscope::pytorch {
namespace {

/// `std::unique_ptr<at::ObserverContext>`. The destructor makes it travel through memory, as the
/// real one does.
struct NoContext {  // NOLINT(cppcoreguidelines-special-member-functions)
  void* context = nullptr;
  ~NoContext() {}  // NOLINT(modernize-use-equals-default)
};

/// `at::RecordFunctionCallback`. Its tail is a flag for each scope, then more flags that we leave
/// false, so padding it with zeros keeps it right if PyTorch adds some.
struct Callback {
  NoContext (*start)(const void* function);
  void (*end)(const void* function, void* context);
  double probability = 1;
  bool operators = true;
  bool backward_functions = true;
  std::array<bool, 102> other_flags{};
};

constinit record::Next<std::uint64_t(Callback)> add_global_callback(
    "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
constinit record::Next<const char*(const void*)> name_of("_ZNK2at14RecordFunction4nameEv");

struct Running {
  const void* function;
  const char* name;
};

struct OperatorStack {
  std::size_t depth = 0;
  std::array<Running, 24> running{};
};

[[gnu::tls_model("initial-exec")]] constinit thread_local OperatorStack operators;

NoContext on_start(const void* function) {
  // One that is not a local of our caller's may end on another thread, and its name with it.
  constexpr std::uintptr_t nearby = std::uintptr_t{32} * 1024;
  const bool scoped =
      record::address_of(function) - record::address_of(__builtin_frame_address(0)) < nearby;
  if (scoped && operators.depth < operators.running.size()) {
    operators.running[operators.depth++] = {function, name_of(function)};
  }
  return {};
}

void on_end(const void* function, void* /*context*/) {
  for (std::size_t depth = operators.depth; depth != 0; --depth) {
    if (operators.running[depth - 1].function == function) {
      operators.depth = depth - 1;
      return;
    }
  }
}

bool only_allocates(std::string_view name) {
  return name.starts_with("aten::empty") || name.starts_with("aten::new_empty") ||
         name.starts_with("aten::resize_");
}

}  // namespace

bool follow_operators() {
  if (add_global_callback.get() == nullptr || name_of.get() == nullptr) return false;
  add_global_callback(Callback{on_start, on_end});
  return true;
}

FrameId operator_frame() {
  std::string_view name;
  for (std::size_t depth = operators.depth; depth != 0; --depth) {
    name = operators.running[depth - 1].name;
    if (!only_allocates(name)) break;
  }
  return name.empty() ? FrameId::none : record::Recording::definitions().operator_frame(name);
}

}  // namespace accelscope::pytorch
