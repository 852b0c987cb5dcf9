#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "trace/raw_format.h"

namespace accelscope::trace {

/// A raw file with its header checked.
struct RawFile {
  File file;
  RawHeader header;
  mutable Path mapping;  ///< In /proc, where there is no lock to ask.

  static Result<RawFile> open(const Path& path);

  /// Whether the process image that writes it still exists.
  [[nodiscard]] bool has_writer() const;
};

/// The chunks of one stream, in order, read one at a time.
class RawStream {
 public:
  struct Place {
    std::uint64_t offset = 0;
    RawChunkHeader header;
    std::string records;  ///< Of a chunk that was a file of its own, and may be gone by now.
  };

  /// Where to go on: the number of a chunk, and how many of its events to pass over.
  struct Position {
    std::uint32_t sequence = 0;
    std::uint32_t events = 0;
  };

  RawStream() = default;
  /// A `growing` file's chunks were listed while they changed, so gaps in it prove nothing.
  RawStream(const File& file, std::vector<Place> places, bool growing)
      : file_(&file), places_(std::move(places)), growing_(growing) {}
  RawStream(std::vector<Place> places, Position start, bool growing)
      : places_(std::move(places)), start_(start), growing_(growing) {}

  /// The next chunk's records, valid until the next call; nothing at the end or at damage. They are
  /// followed by `slack` more bytes that may be read.
  std::optional<std::string_view> next();
  static constexpr std::size_t slack = 64;

  /// Ends the stream at a chunk whose records make no sense.
  void reject() { damaged_ = true; }

  [[nodiscard]] Position start() const { return start_; }
  [[nodiscard]] bool damaged() const { return damaged_; }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  const File* file_ = nullptr;
  std::vector<Place> places_;
  Position start_{};
  bool growing_ = false;
  bool damaged_ = false;
  std::size_t next_ = 0;
  std::uint64_t bytes_read_ = 0;
  std::vector<char> buffer_;
};

struct RawStreams {
  std::map<std::uint32_t, RawStream> by_number;
  /// Where bytes were found that belong to no chunk.
  std::optional<std::uint64_t> first_damage;
};

bool is_plausible(const RawChunkHeader& header);

/// The streams refer to `file`, which must stay where it is.
RawStreams list_streams(const File& file, bool growing);

}  // namespace accelscope::trace
