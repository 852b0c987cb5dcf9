#include "trace/raw_chunks.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <csignal>

#include "trace/checksum.h"
#include "trace/chunk_file.h"

namespace accelscope::trace {

bool is_plausible(const RawChunkHeader& header) {
  return header.magic == raw_chunk_magic && header.bytes != 0 &&
         header.bytes % raw_alignment == 0 && header.bytes <= max_raw_chunk_bytes &&
         header.committed <= header.bytes - sizeof header;
}

Result<RawFile> RawFile::open(const Path& path) {
  auto file = File::open(path, O_RDONLY | O_NONBLOCK);
  if (!file) return fail(file.error());
  if (auto checked = check_header(*file, raw_magic); !checked) return fail(checked.error());
  RawHeader header;
  if (!file->read_object(0, header)) {
    return fail("{} is truncated inside its header", path.filename().string());
  }
  if (header.checksum != checksum(&header, offsetof(RawHeader, checksum))) {
    return fail("{} is damaged: its header's checksum is wrong", path.filename().string());
  }
  header.name.back() = '\0';
  return RawFile{std::move(*file), header};
}

bool RawFile::has_writer() const {
  if (header.unlocked != 0) return header.pid > 0 && (kill(header.pid, 0) == 0 || errno == EPERM);
  if (flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(file.descriptor(), LOCK_UN);
  return false;
}

std::optional<std::string_view> RawStream::next() {
  if (damaged_ || next_ == places_.size()) return std::nullopt;
  const auto& [offset, header, records] = places_[next_];
  const std::size_t bytes = header.committed;
  buffer_.resize(bytes + slack);
  const std::size_t got = file_ != nullptr
                              ? file_->read_at(offset + sizeof header, buffer_.data(), bytes)
                              : records.copy(buffer_.data(), bytes);
  const bool whole = header.sequence == start_.sequence + next_ && got == bytes;
  if (growing_ && !whole) return std::nullopt;
  const bool sealed = !growing_ && header.checksum != 0;
  damaged_ = !whole || (sealed && header.checksum != checksum(buffer_.data(), bytes));
  if (damaged_) return std::nullopt;
  ++next_;
  bytes_read_ += header.bytes;
  return std::string_view(buffer_.data(), bytes);
}

RawStreams list_streams(const File& file, bool growing) {
  RawStreams streams;
  std::map<std::uint32_t, std::vector<RawStream::Place>> places;
  const std::uint64_t size = file.size();
  RawChunkHeader header;
  for (std::uint64_t offset = raw_alignment; offset < size && file.read_object(offset, header);) {
    if (is_plausible(header)) {
      places[header.stream].push_back({offset, header});
      offset += header.bytes;
      continue;
    }
    // A writer that died between claiming a chunk and starting it leaves zeros.
    const bool unused = header.magic == 0 && header.committed == 0;
    if (!unused && !growing) streams.first_damage = streams.first_damage.value_or(offset);
    offset += raw_alignment;
  }
  for (auto& [number, list] : places) {
    streams.by_number.try_emplace(number, file, std::move(list), growing);
  }
  return streams;
}

}  // namespace accelscope::trace
