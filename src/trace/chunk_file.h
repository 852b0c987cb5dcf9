#pragma once

// The container of every file at rest: a header, then chunks that each carry their own checksum.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "trace/raw_format.h"

namespace accelscope::trace {

inline constexpr Magic packed_magic{'A', 'C', 'S', 'C', 'P', 'A', 'K', '\n'};

/// The numbers are stored in traces. A reader skips a type that it has no use for.
enum class ChunkType : std::uint32_t {
  session = 1,
  process = 2,
  catalog = 3,
  events = 4,
  checkpoint = 5,
  end = 6,
  progress = 7,
};

struct Chunk {
  ChunkType type{};
  std::string payload;
};

/// An error if a later release wrote the file at `path`. That is not damage, and must stop a
/// report.
Result<> check_not_newer(const Path& path);

bool is_trace_file(const Path& path);

/// Checks that `file` starts with `magic` and a version that this release reads.
Result<> check_header(const File& file, const Magic& magic);

class ChunkWriter {
 public:
  static Result<ChunkWriter> create(const Path& path);

  Result<> write(ChunkType type, std::string_view payload);
  Result<> commit() { return file_.commit(); }

 private:
  explicit ChunkWriter(PendingFile file) : file_(std::move(file)) {}

  PendingFile file_;
};

class ChunkReader {
 public:
  static Result<ChunkReader> open(const Path& path);

  /// The next sound chunk. Damaged bytes are passed over.
  std::optional<Chunk> next();

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::optional<std::uint64_t> first_damage() const { return first_damage_; }
  /// Whether the file ends inside a chunk.
  [[nodiscard]] bool cut_short() const { return cut_short_; }
  [[nodiscard]] std::string name() const { return file_.path().filename(); }

 private:
  explicit ChunkReader(File file) : file_(std::move(file)), size_(file_.size()) {}
  void seek_next_magic();

  File file_;
  std::uint64_t size_;
  std::uint64_t offset_ = sizeof(FileHeader);
  std::optional<std::uint64_t> first_damage_;
  std::uint64_t unsound_bytes_ = 0;  ///< Read as payloads that then failed their checksum.
  bool cut_short_ = false;
};

}  // namespace accelscope::trace
