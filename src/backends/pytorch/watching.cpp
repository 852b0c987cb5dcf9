#include "backends/pytorch/watching.h"

#include "backends/pytorch/installation.h"
#include "backends/pytorch/observer.h"
#include "backends/pytorch/operators.h"
#include "record/watch.h"

namespace accelscope::pytorch {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local const void* outermost = nullptr;

Observer::Context on_start(const void* function) {
  if (outermost != nullptr) return {};
  const char* name = observed_name(function);
  if (!is_plain_operator(function, name)) return {};
  outermost = function;
  record::begin_watched_operator(name, tensor_stack, record::caller());
  return {};
}

void on_end(const void* function, void* /*context*/) {
  if (function != outermost) return;
  record::end_watched_operator(record::caller());
  outermost = nullptr;
}

}  // namespace

void follow_watches() {
  static constinit std::atomic<bool> tried{false};
  if (!record::is_watching() || tried) return;
  const auto torch = Installation::find();
  if (!torch || !can_observe() || tried.exchange(true)) return;
  if (torch->has_known_callbacks()) {
    add_observer(Observer{on_start, on_end});
  } else {
    record::note("watched memory is not compared around operators: that needs PyTorch 2");
  }
}

}  // namespace accelscope::pytorch
