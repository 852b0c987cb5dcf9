#pragma once

#include <memory>
#include <vector>

#include "formats/exporter.h"
#include "report/report.h"

namespace accelscope::cli {

/// An input of one kind, recognised and ready to be read.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  Source(Source&&) = delete;
  Source& operator=(Source&&) = delete;
  virtual ~Source() = default;

  /// `exporter` may be null.
  virtual Result<report::TraceSummary> read(const memory::Options& options,
                                            formats::Exporter* exporter) = 0;

  /// The other tool's files that it reads, which no output may replace.
  [[nodiscard]] virtual std::vector<Path> files() const = 0;
};

// Each goes by content, and gives null for a path that is not of its kind. It fails for one that
// is, but cannot be read.
using OpenedSource = Result<std::unique_ptr<Source>>;

OpenedSource open_memscope(const Path& path);
OpenedSource open_pytorch_snapshot(const Path& path);
OpenedSource open_msserviceprofiler(const Path& path);

}  // namespace accelscope::cli
