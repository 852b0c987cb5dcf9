#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/chunk_file.h"
#include "trace/event_codec.h"
#include "trace/process.h"

namespace accelscope::trace {

/// Writes one process image's file at rest. The file exists only once `finish` has succeeded.
class PackedWriter {
 public:
  PackedWriter(const Path& path, const ProcessInfo& info, const Catalog& catalog,
               std::size_t chunk_events = max_chunk_events);

  /// Before any event: those that are added go on from `checkpoint`.
  void start_from(const Checkpoint& checkpoint);

  void add(std::span<const Event> events);

  /// Gives the first error of any step, so that a caller can analyse on through a full disk.
  Result<> finish(const std::vector<std::string>& losses);

 private:
  void write(ChunkType type, std::string_view payload);

  Result<ChunkWriter> file_;
  std::optional<Error> error_;
  EventEncoder encoder_;
  std::size_t chunk_events_;
  std::uint64_t events_ = 0;
};

}  // namespace accelscope::trace
