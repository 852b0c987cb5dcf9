#include "trace/raw_chunks.h"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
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

namespace {

/// A pid alone would miss an exec, and may be another process's by now. `mapping` keeps the answer
/// quick for the next time.
bool is_mapped_by(std::int32_t pid, const Path& path, Path& mapping) {
  if (pid <= 0 || (kill(pid, 0) != 0 && errno != EPERM)) return false;
  std::error_code error;
  if (std::filesystem::read_symlink(mapping, error).filename() == path.filename()) return true;
  // The header is mapped under its draft's name, which overlayfs may go on showing.
  const std::array names{"/" + path.filename().string() + "\n", "/." + path.stem().string() + "\n"};
  const Path process = fmt::format("/proc/{}", pid);
  // A main thread that has ended before the others has no mappings.
  for (std::filesystem::directory_iterator task(process / "task", error), end;
       !error && task != end; task.increment(error)) {
    const auto maps = read_file(task->path() / "maps");
    if (!maps) return true;
    if (maps->empty()) continue;
    const std::size_t found = std::min(maps->find(names[0]), maps->find(names[1]));
    if (found == std::string::npos) return false;
    const std::size_t line = maps->rfind('\n', found) + 1;
    mapping = process / "map_files" / maps->substr(line, maps->find(' ', line) - line);
    return true;
  }
  return static_cast<bool>(error);
}

}  // namespace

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
  if (header.unlocked != 0) return is_mapped_by(header.pid, file.path(), mapping);
  // Any other error, such as a lock server's, tells nothing.
  if (flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0)
    return errno == EWOULDBLOCK || is_mapped_by(header.pid, file.path(), mapping);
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
