#pragma once

#include <vector>

#include "cli/symbols_file.h"
#include "report/report.h"

namespace accelscope::cli {

/// Notes each hook that left no span and no reason. No one process can tell, since a misspelt
/// package looks to it like one that only another process imports.
void note_idle_hooks(const std::vector<DeclaredHook>& hooks, report::TraceSummary& trace);

}  // namespace accelscope::cli
