#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace accelscope::report {

/// How many of each thing stay.
struct Limits {
  std::size_t findings = 0;
  std::size_t requests = 0;
  std::size_t rows = 0;  ///< Of lines, kernels and changes, over all the lists that share them.
};

struct Abridged {
  Report report;
  std::vector<std::string> omissions;  ///< Each a whole sentence.
};

/// A copy without what the page never shows, and with the least important of the rest left out.
Abridged abridge(const Report& report, const Limits& limits);

}  // namespace accelscope::report
