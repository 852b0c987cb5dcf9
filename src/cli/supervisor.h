#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/settings.h"
#include "trace/directory.h"
#include "trace/session.h"

namespace accelscope::cli {

struct RecordOptions {
  Path directory;
  std::vector<std::string> command;
  trace::Settings settings;
  bool paused = false;
  std::optional<std::uint64_t> max_size;
  std::vector<std::string> own_paths;
  bool shared = false;  ///< Other runs record into `directory` too.
  std::optional<check::Settings> check;
  std::vector<std::string> symbols_files;
  std::string symbols;  ///< What `encode_symbols` made of them.
};

struct Recorded {
  trace::Directory directory;
  int status = 0;  ///< As a shell would give it.
  int interrupts = 0;
};

/// Runs the command under the recorder until it and, within reason, its descendants have ended.
/// If it fails, the command has not run and nothing is left behind.
Result<Recorded> record(const RecordOptions& options);

}  // namespace accelscope::cli
