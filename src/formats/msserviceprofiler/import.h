#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "trace/process.h"

namespace accelscope::formats::msserviceprofiler {

/// The raw databases that `input` is or holds. One that cannot be recognised for its damage counts
/// if it has their name.
std::vector<Path> find_databases(const Path& input);

/// The events' times count from `start_unix_ns`, which is the same for all processes.
using ImportListener = std::function<void(trace::ProcessReader&, std::uint64_t start_unix_ns)>;

struct ImportRemarks {
  std::vector<std::string> losses;
  std::vector<std::string> notes;
};

/// Gives each process that marked anything to `listener`, by host and pid.
ImportRemarks import_databases(std::span<const Path> files, const ImportListener& listener);

}  // namespace accelscope::formats::msserviceprofiler
