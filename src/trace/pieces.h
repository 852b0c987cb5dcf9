#pragma once

// Under `--max-size`, a running image has a folder of pieces beside its raw file. Oldest first:
//
//   checkpoint     stands in for the events that were dropped
//   packed-K       a segment: events that `run` has merged and compressed, still in ticks
//   STREAM-NUMBER  one raw chunk
//
// Each piece is written whole before those that it replaces are removed, and says how far it
// reaches. So whenever `run` is killed or a reader looks, no event is missing or counted twice.

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/chunk_file.h"
#include "trace/metadata_codec.h"
#include "trace/raw_chunks.h"

namespace accelscope::trace {

inline constexpr const char* checkpoint_file_name = "checkpoint";

Path pieces_path(Path raw);
Path segment_path(const Path& folder, std::uint64_t number);

/// What a file or a folder takes of the disk, with all that is in it. 0 if it is gone.
std::uint64_t disk_bytes(const Path& path);

struct ChunkName {
  std::uint32_t stream = 0;
  std::uint32_t sequence = 0;

  [[nodiscard]] Path in(const Path& folder) const;

  auto operator<=>(const ChunkName&) const = default;
};

/// Raises this process's limit on descriptors as far as it may.
void allow_many_files();

/// In order.
std::vector<ChunkName> list_chunks(const Path& folder);

/// Copies of a folder's raw chunks, which stay whatever becomes of their files.
class LooseChunks {
 public:
  /// Those of one stream, or of all. A chunk that was loaded before is brought up to date.
  void load(const Path& folder, std::optional<std::uint32_t> stream = std::nullopt);

  /// The streams, each from where `progress` left it.
  std::map<std::uint32_t, RawStream> take_streams(const Progress& progress, bool growing);

  std::optional<std::string> damage;

 private:
  std::map<ChunkName, RawStream::Place> chunks_;
};

struct PackedPieces {
  std::optional<Checkpoint> checkpoint;
  std::deque<ChunkReader> segments;  ///< Oldest first. They go on from the checkpoint.
  Progress progress;                 ///< Of them all.
  std::optional<std::string> damage;
};

PackedPieces open_packed_pieces(const Path& folder);

}  // namespace accelscope::trace
