#pragma once

#include <cstddef>
#include <string>

#include "report/report.h"

namespace accelscope::report {

struct TextOptions {
  std::size_t columns = 100;
  std::size_t rows = 40;
  bool colour = false;
  /// Every finding with its stacks, every process and every line, however long that is.
  bool everything = false;
};

/// As much of the report as fits one screen. Whatever is left out is counted.
std::string to_text(const Report& report, const TextOptions& options);

}  // namespace accelscope::report
