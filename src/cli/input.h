#pragma once

#include <string>
#include <variant>
#include <vector>

#include "formats/exporter.h"
#include "formats/memscope/import.h"
#include "report/report.h"
#include "trace/directory.h"

namespace accelscope::cli {

/// One INPUT of the command line: a trace, or another tool's files.
class Input {
 public:
  /// Goes by content, not by name.
  static Result<Input> open(const Path& path);

  /// `exporter` may be null.
  Result<report::TraceSummary> read(const std::vector<std::string>& own_paths,
                                    formats::Exporter* exporter);

  /// Whether `file` is one of the other tool's files, under whatever name.
  [[nodiscard]] bool includes(const Path& file) const;

 private:
  using Dumps = std::vector<formats::memscope::Run>;

  Input(Path path, std::variant<trace::Directory, Dumps> content)
      : path_(std::move(path)), content_(std::move(content)) {}

  Path path_;
  std::variant<trace::Directory, Dumps> content_;
};

}  // namespace accelscope::cli
