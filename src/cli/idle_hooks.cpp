#include "cli/idle_hooks.h"

#include <algorithm>

#include "serving/summary.h"

namespace accelscope::cli {
namespace {

bool is_mentioned(const std::string& title, const report::TraceSummary& trace) {
  return std::ranges::any_of(trace.processes, [&](const memory::ProcessSummary& process) {
    return std::ranges::any_of(process.info.notes,
                               [&](const std::string& note) { return note.starts_with(title); });
  });
}

}  // namespace

void note_idle_hooks(const std::vector<DeclaredHook>& hooks, report::TraceSummary& trace) {
  for (const DeclaredHook& hook : hooks) {
    // The engine may leave one with a handler to the built-in hooks.
    if (!hook.handler.empty()) continue;
    const std::string function = hook.symbol.substr(hook.symbol.find(':') + 1);
    const std::string& name = hook.name.empty() ? function : hook.name;
    const std::string title = fmt::format("the hook at {} ({})", hook.origin, hook.symbol);
    if ((trace.serving && trace.serving->points.contains(name)) || is_mentioned(title, trace)) {
      continue;
    }
    trace.notes.push_back(title +
                          " recorded nothing: its module was not imported, or its "
                          "function was not called while recording");
  }
}

}  // namespace accelscope::cli
