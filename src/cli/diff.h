#pragma once

#include <string>

#include "base/file.h"
#include "memory/options.h"
#include "report/report.h"

namespace accelscope::cli {

/// Reads two arguments of the form PATH or PATH@STEPS, and reports how the second differs.
/// Fails if an output is one of the files to be read.
Result<report::Report> compare_inputs(const std::string& first, const std::string& second,
                                      memory::Options options, std::span<const Path> outputs);

}  // namespace accelscope::cli
