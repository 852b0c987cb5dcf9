#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace accelscope {
namespace {

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

tl::unexpected<Error> cannot_write(const Path& path, int number) {
  return fail("cannot write {}: {}", path.string(), describe_errno(number));
}

}  // namespace

Result<File> File::open(const Path& path, int flags, mode_t mode) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) return fail("cannot open {}: {}", path.string(), describe_errno(errno));
  return File(descriptor, path);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::uint64_t File::size() const {
  struct stat status{};
  return fstat(descriptor_, &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

std::size_t File::read_at(std::uint64_t offset, void* into, std::size_t bytes) const {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(into) + done, bytes - done,
                              static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += static_cast<std::size_t>(got);
  }
  return done;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file.
Result<> File::write(std::string_view bytes) {
  if (const int error = write_all(descriptor_, bytes)) return cannot_write(path_, error);
  return {};
}

Result<PendingFile> PendingFile::create(const Path& path, mode_t mode) {
  const Path draft =
      path.parent_path() / fmt::format(".{}.{}.part", path.filename().string(), getpid());
  unlink(draft.c_str());
  auto file = File::open(draft, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file) return cannot_write(path, errno);
  return PendingFile(std::move(*file), path);
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : file_(std::move(other.file_)), target_(std::exchange(other.target_, {})) {}

PendingFile::~PendingFile() {
  if (!target_.empty()) unlink(file_.path().c_str());
}

Result<> PendingFile::write(std::string_view bytes) {
  if (const int error = write_all(file_.descriptor(), bytes)) return cannot_write(target_, error);
  return {};
}

Result<> PendingFile::commit() {
  // Network file systems report a full disk only when the data is flushed.
  const bool flushed = fdatasync(file_.descriptor()) == 0 || errno == EINVAL;
  if (!flushed || rename(file_.path().c_str(), target_.c_str()) != 0) {
    return cannot_write(target_, errno);
  }
  target_.clear();
  return {};
}

Result<std::string> read_file(const Path& path) {
  const auto file = File::open(path, O_RDONLY);
  if (!file) return fail(file.error());
  constexpr std::uint64_t most_unstated_bytes = std::uint64_t{256} << 20U;
  const std::uint64_t most_bytes = file->size() + most_unstated_bytes;
  std::string text;
  std::array<char, 16384> block{};
  // Not `read_at`: a pipe has no offsets.
  while (const ssize_t got = ::read(file->descriptor(), block.data(), block.size())) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return fail("cannot read {}: {}", path.string(), describe_errno(errno));
    if (text.size() >= most_bytes) return fail("cannot read {}: it has no end", path.string());
    text.append(block.data(), static_cast<std::size_t>(got));
  }
  return text;
}

Result<> write_file(const Path& path, std::string_view bytes, mode_t mode) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    // /dev/stdout may lead to a file that already holds the program's output.
    const int start = path.string().starts_with("/dev/") ? O_APPEND : O_TRUNC;
    auto file = File::open(path, O_WRONLY | O_CREAT | start, mode);
    return file ? file->write(bytes) : cannot_write(path, errno);
  }
  auto pending = PendingFile::create(path, mode);
  if (!pending) return fail(pending.error());
  return pending->write(bytes).and_then([&] { return pending->commit(); });
}

}  // namespace accelscope
