#include "trace/directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <set>

#include "trace/chunk_file.h"
#include "trace/metadata_codec.h"
#include "trace/raw_reader.h"

namespace accelscope::trace {
namespace {

namespace fs = std::filesystem;

constexpr const char* session_file_name = "session";
constexpr const char* packed_extension = ".trace";

std::optional<std::uint64_t> image_number(std::string_view image) {
  std::uint64_t number = 0;
  const auto pid = std::from_chars(image.begin(), image.end(), number);
  if (pid.ec != std::errc{} || pid.ptr == image.end() || *pid.ptr != '-') return std::nullopt;
  const auto rest = std::from_chars(pid.ptr + 1, image.end(), number);
  if (rest.ec != std::errc{} || rest.ptr != image.end()) return std::nullopt;
  return number;
}

std::vector<Path> entries_of(const Path& directory) {
  std::vector<Path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

}  // namespace

Result<Directory> Directory::create(const Path& path) {
  std::error_code error;
  if (fs::exists(path, error) && !fs::is_directory(path, error)) {
    return fail("cannot record into {}: it is not a directory", path.string());
  }
  const bool made = fs::create_directories(path, error);
  if (error) return fail("cannot create {}: {}", path.string(), error.message());
  auto handle = File::open(path, O_RDONLY | O_DIRECTORY);
  if (!handle) return fail(handle.error());
  if (!entries_of(path).empty()) {
    return fail("cannot record into {}: it is not empty, and a trace is never overwritten",
                path.string());
  }
  if (access(path.c_str(), W_OK | X_OK) != 0) {
    return fail("cannot record into {}: {}", path.string(), describe_errno(errno));
  }
  // This fails for a directory that belongs to someone else. The files are private regardless.
  fchmod(handle->descriptor(), S_IRWXU);
  return Directory(std::move(*handle), made);
}

Result<Directory> Directory::open(const Path& path) {
  std::error_code error;
  if (fs::exists(path, error) && !fs::is_directory(path, error)) {
    return fail("{} is not a trace: a trace is the directory that `accelscope run` wrote",
                path.string());
  }
  auto handle = File::open(path, O_RDONLY | O_DIRECTORY);
  if (!handle) return fail(handle.error());
  Directory directory(std::move(*handle), false);
  for (const char* name : {session_file_name, control_file_name}) {
    if (auto known = check_not_newer(path / name); !known) return fail(known.error());
  }
  if (!fs::exists(path / session_file_name, error) && directory.images().empty()) {
    return fail("{} is not a trace: {}", path.string(),
                entries_of(path).empty() ? "it is empty" : "it has no session or process file");
  }
  return directory;
}

Path Directory::raw_path(const std::string& image) const {
  return path() / (image + raw_extension);
}

Path Directory::packed_path(const std::string& image) const {
  return path() / (image + packed_extension);
}

std::vector<std::string> Directory::images() const {
  std::set<std::pair<std::uint64_t, std::string>> ordered;
  for (const Path& entry : entries_of(path())) {
    if (entry.extension() != raw_extension && entry.extension() != packed_extension) continue;
    const std::string image = entry.stem();
    if (const auto number = image_number(image)) ordered.emplace(*number, image);
  }
  std::vector<std::string> images;
  images.reserve(ordered.size());
  for (const auto& [number, image] : ordered) images.push_back(image);
  return images;
}

Result<Session> Directory::read_session() const {
  auto file = ChunkReader::open(path() / session_file_name);
  if (!file) return fail(file.error());
  const auto chunk = file->next();
  if (chunk && chunk->type == ChunkType::session) {
    if (auto session = decode<Session>(chunk->payload)) return std::move(*session);
  }
  return fail("{} is {}", session_file_name,
              chunk || file->first_damage() ? "damaged" : "truncated");
}

Result<> Directory::write_session(const Session& session) const {
  auto file = ChunkWriter::create(path() / session_file_name);
  if (!file) return fail(file.error());
  return file->write(ChunkType::session, encode(session)).and_then([&] { return file->commit(); });
}

// NOLINTNEXTLINE(readability-make-member-function-const): it takes a lock.
bool Directory::claim() {
  return flock(handle_.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void Directory::remove_raw(const std::string& image) const {
  // While the raw file is there, a reader counts on the others.
  unlink(raw_path(image).c_str());
  unlink(samples_path(raw_path(image)).c_str());
  std::error_code error;
  fs::remove_all(pieces_path(raw_path(image)), error);
}

void Directory::remove_drafts() const {
  for (const Path& entry : entries_of(path())) {
    const std::string name = entry.filename();
    const bool ours = name.starts_with(".session.") || name.find(".trace.") != std::string::npos ||
                      name.find(".samples.") != std::string::npos;
    if (ours && name.starts_with('.') && name.ends_with(".part")) unlink(entry.c_str());
    const std::string image = entry.stem();
    const bool is_raws = entry.extension() == pieces_extension || entry == samples_path(entry);
    if (is_raws && image_number(image) && access(packed_path(image).c_str(), F_OK) == 0 &&
        access(raw_path(image).c_str(), F_OK) != 0) {
      remove_raw(image);
    }
  }
}

void Directory::discard() const {
  for (const char* name : {session_file_name, control_file_name}) unlink((path() / name).c_str());
  if (made_) rmdir(path().c_str());
}

}  // namespace accelscope::trace
