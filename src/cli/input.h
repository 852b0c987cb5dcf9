#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/source.h"
#include "trace/directory.h"

namespace accelscope::cli {

/// One INPUT of the command line: a trace, or another tool's files.
class Input {
 public:
  /// Goes by content, not by name.
  static Result<Input> open(const Path& path);

  /// `exporter` may be null.
  Result<report::TraceSummary> read(const memory::Options& options, formats::Exporter* exporter) {
    return source_->read(options, exporter);
  }

  /// Fails if an output is one of the other tool's files, under whatever name.
  [[nodiscard]] Result<> check_spared(std::span<const Path> outputs) const;

 private:
  explicit Input(std::unique_ptr<Source> source) : source_(std::move(source)) {}

  std::unique_ptr<Source> source_;
};

/// Adds those that `run` was given, if `path` is a trace or a job.
void add_own_paths(const Path& path, std::vector<std::string>& own_paths);

}  // namespace accelscope::cli
