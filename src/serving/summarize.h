#pragma once

#include <vector>

#include "serving/summary.h"

namespace accelscope::serving {

struct Verdict {
  Summary summary;
  /// Each with `Observations::process` of the process that it is about.
  std::vector<std::pair<std::size_t, Finding>> findings;
};

/// Puts together what the processes of one trace saw.
Verdict summarize(std::vector<Observations> processes);

}  // namespace accelscope::serving
