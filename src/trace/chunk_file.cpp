#include "trace/chunk_file.h"

#include <fcntl.h>

#include "trace/checksum.h"

namespace accelscope::trace {
namespace {

constexpr std::uint32_t chunk_magic = 0x4b48'43b6;
constexpr std::uint32_t max_payload_bytes = 1U << 30U;

struct ChunkHeader {
  std::uint32_t magic = chunk_magic;
  ChunkType type{};
  std::uint64_t payload_checksum = 0;
  std::uint32_t payload_bytes = 0;
  std::uint32_t header_checksum = 0;

  [[nodiscard]] std::uint32_t expected_checksum() const {
    return static_cast<std::uint32_t>(checksum(this, offsetof(ChunkHeader, header_checksum)));
  }
};
static_assert(sizeof(ChunkHeader) == 24);

bool is_known(ChunkType type) {
  switch (type) {
    case ChunkType::session:
    case ChunkType::process:
    case ChunkType::catalog:
    case ChunkType::events:
    case ChunkType::checkpoint:
    case ChunkType::end:
    case ChunkType::progress:
      return true;
  }
  return false;
}

Result<> check_version(const Path& path, std::uint32_t version) {
  if (version <= format_version) return {};
  return fail("{} has trace format {}, but this accelscope reads up to format {}; upgrade it",
              path.string(), version, format_version);
}

std::optional<FileHeader> header_of(const Path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  const auto file = File::open(path, O_RDONLY);
  FileHeader header;
  if (!file || !file->read_object(0, header)) return std::nullopt;
  const bool ours =
      header.magic == packed_magic || header.magic == control_magic || header.magic == raw_magic;
  return ours ? std::optional(header) : std::nullopt;
}

}  // namespace

Result<> check_not_newer(const Path& path) {
  return check_version(path, header_of(path).value_or(FileHeader{}).version);
}

bool is_trace_file(const Path& path) { return header_of(path).has_value(); }

Result<> check_header(const File& file, const Magic& magic) {
  const std::string name = file.path().filename();
  FileHeader header;
  if (file.size() == 0) return fail("{} is empty", name);
  if (!file.read_object(0, header)) return fail("{} is truncated inside its header", name);
  if (header.magic != magic || header.version == 0 || header.zero != 0) {
    return fail("{} is damaged: its header is not a trace's", name);
  }
  return check_version(name, header.version);
}

Result<ChunkWriter> ChunkWriter::create(const Path& path) {
  auto file = PendingFile::create(path);
  if (!file) return fail(file.error());
  const FileHeader header{packed_magic, format_version};
  if (auto written = file->write(bytes_of(header)); !written) return fail(written.error());
  return ChunkWriter(std::move(*file));
}

Result<> ChunkWriter::write(ChunkType type, std::string_view payload) {
  if (payload.size() > max_payload_bytes) return fail("a chunk is larger than 1 GiB");
  ChunkHeader header{.type = type,
                     .payload_checksum = checksum(payload.data(), payload.size()),
                     .payload_bytes = static_cast<std::uint32_t>(payload.size())};
  header.header_checksum = header.expected_checksum();
  return file_.write(bytes_of(header)).and_then([&] { return file_.write(payload); });
}

Result<ChunkReader> ChunkReader::open(const Path& path) {
  auto file = File::open(path, O_RDONLY | O_NONBLOCK);
  if (!file) return fail(file.error());
  if (auto checked = check_header(*file, packed_magic); !checked) return fail(checked.error());
  return ChunkReader(std::move(*file));
}

std::optional<Chunk> ChunkReader::next() {
  while (offset_ < size_) {
    ChunkHeader header;
    const bool whole = file_.read_object(offset_, header);
    const bool sound = whole && header.magic == chunk_magic &&
                       header.header_checksum == header.expected_checksum() &&
                       header.payload_bytes <= max_payload_bytes;
    const std::uint64_t payload_at = offset_ + sizeof header;
    if (!whole || (sound && payload_at + header.payload_bytes > size_)) {
      cut_short_ = true;
      offset_ = size_;
      break;
    }
    if (sound) {
      Chunk chunk{header.type, std::string(header.payload_bytes, '\0')};
      file_.read_at(payload_at, chunk.payload.data(), chunk.payload.size());
      if (checksum(chunk.payload.data(), chunk.payload.size()) == header.payload_checksum) {
        offset_ = payload_at + header.payload_bytes;
        if (is_known(chunk.type)) return chunk;
        continue;  // A later release may put a new type anywhere.
      }
    }
    // A chunk that lost bytes has the next one inside its payload. But if each of many headers
    // claimed the rest of the file, looking into all of them would take quadratic time.
    if (sound) unsound_bytes_ += header.payload_bytes;
    if (sound && unsound_bytes_ > 2 * size_) offset_ += header.payload_bytes / 2;
    first_damage_ = first_damage_.value_or(offset_);
    seek_next_magic();
  }
  return std::nullopt;
}

void ChunkReader::seek_next_magic() {
  std::string window(std::size_t{16} * 1024, '\0');
  for (++offset_; offset_ < size_; offset_ += window.size() - sizeof chunk_magic) {
    const std::string_view bytes(window.data(),
                                 file_.read_at(offset_, window.data(), window.size()));
    if (const std::size_t at = bytes.find(bytes_of(chunk_magic)); at != std::string_view::npos) {
      offset_ += at;
      return;
    }
  }
  offset_ = size_;
}

}  // namespace accelscope::trace
