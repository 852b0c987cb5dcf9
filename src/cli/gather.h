#pragma once

// Reads many inputs into one report.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/job_directory.h"
#include "memory/options.h"
#include "report/report.h"

namespace accelscope::cli {

struct Gathered {
  report::Report report;
  std::size_t read = 0;
  /// Of inputs that the command line named. A job's unreadable trace is only a loss.
  std::vector<Error> unreadable;

  /// One that could not be read keeps its place, with the reason as its loss.
  void add(const ListedInput& input, Result<report::TraceSummary> summary);
};

/// Uses every core. `take` gets each path's index and summary, on any thread and in any order.
void read_each(std::span<const std::string> paths, const memory::Options& options,
               const std::function<void(std::size_t, Result<report::TraceSummary>)>& take);

/// The report lists them in the order given.
Gathered gather(std::span<const ListedInput> inputs, const memory::Options& options);

}  // namespace accelscope::cli
