#pragma once

#include <vector>

#include "base/file.h"

namespace accelscope::formats {

/// `input` if it is a regular file, or else those a few folders below it, sorted.
std::vector<Path> files_of(const Path& input);

bool is_database(const File& file);

}  // namespace accelscope::formats
