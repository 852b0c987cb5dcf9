#pragma once

#include <memory>

#include "base/file.h"
#include "trace/process.h"

namespace accelscope::trace {

/// Reads whatever is sound in a file that PackedWriter wrote. Where events are missing it yields a
/// `resume`, after which nothing is known of earlier blocks.
Result<std::unique_ptr<ProcessReader>> open_packed(const Path& path);

}  // namespace accelscope::trace
