#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "trace/process.h"

namespace accelscope::cli {

struct Cut {
  trace::Checkpoint checkpoint;
  std::span<const trace::Event> rest;  ///< Read already, but after the checkpoint.
};

/// Replays a symbolised image until `events` are behind it, those of its own checkpoint included,
/// or to its end.
Result<Cut> cut_at(trace::ProcessReader& reader, std::uint64_t events,
                   const std::vector<std::string>& own_paths);

/// Replaces a packed file with one that starts from such a cut. `announce` gets the checkpoint
/// before the file changes, and may fail.
Result<> cut_packed(const Path& path, std::uint64_t events,
                    const std::vector<std::string>& own_paths,
                    const std::function<Result<>(const trace::Checkpoint&)>& announce);

}  // namespace accelscope::cli
