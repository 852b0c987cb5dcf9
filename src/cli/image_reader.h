#pragma once

#include <atomic>
#include <mutex>

#include "cli/replay.h"
#include "cli/terminal.h"
#include "symbols/symbolizer.h"
#include "trace/directory.h"
#include "trace/raw_reader.h"

namespace accelscope::cli {

/// Replays a trace's images. If it may, the same pass packs those that have ended.
class ImageReader {
 public:
  /// What came of one image.
  struct Outcome {
    Result<ProcessResult> result = fail(Error{});
    bool packed = false;  ///< It now has a packed file.
    bool gone = false;    ///< It has no file at all.
    std::uint64_t last_time = 0;
    std::optional<Error> unpackable;
  };

  ImageReader(const trace::Directory& directory, const trace::Session& session,
              const memory::Options& options, symbols::Symbolizer& symbolizer,
              formats::Exporter* exporter, bool may_pack, Progress& progress);

  /// May be called on several threads at once.
  Outcome read(const std::string& image);

 private:
  Outcome read_packed(const std::string& image, const Error& raw_error);
  Outcome read_raw(trace::RawReader& reader, const std::string& image);
  void advance(std::string_view activity, const trace::ProcessReader& reader, std::uint64_t& shown);

  const trace::Directory& directory_;
  const trace::Session& session_;
  const memory::Options& options_;
  formats::Exporter* exporter_;
  std::atomic<bool> may_pack_;
  Result<trace::ControlBlock> control_;
  symbols::Symbolizer& symbolizer_;
  std::mutex packing_mutex_;
  std::mutex progress_mutex_;
  Progress& progress_;
  std::uint64_t done_bytes_ = 0;
};

/// Completes a raw image's catalog from this machine's files.
void symbolize(trace::RawReader& reader, const trace::Session& session,
               symbols::Symbolizer& symbolizer);

}  // namespace accelscope::cli
