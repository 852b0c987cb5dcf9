#include "formats/pending_directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace accelscope::formats {
namespace {

namespace fs = std::filesystem;

Path without_final_slash(const Path& path) {
  return path.has_filename() ? path : path.parent_path();
}

/// Named as a PendingFile names its own.
Path draft_beside(const Path& target) {
  return target.parent_path() / fmt::format(".{}.{}.part", target.filename().string(), getpid());
}

/// A directory that exists may be a mount point, or the only place that is writable.
Path draft_inside(const Path& target) { return draft_beside(target / "export"); }

tl::unexpected<Error> cannot_write(const Path& path, int number) {
  return fail("cannot write {}: {}", path.string(), describe_errno(number));
}

}  // namespace

Result<std::unique_ptr<PendingDirectory>> PendingDirectory::create(const Path& path) {
  const Path target = without_final_slash(path);
  std::error_code error;
  const Path draft = fs::exists(target, error) ? draft_inside(target) : draft_beside(target);
  fs::remove_all(draft, error);
  if (mkdir(draft.c_str(), 0777) != 0) return cannot_write(target, errno);
  return std::make_unique<PendingDirectory>(target, draft);
}

PendingDirectory::~PendingDirectory() {
  files_.clear();
  std::error_code error;
  fs::remove_all(draft_, error);
}

Result<> PendingDirectory::write(const std::string& name, std::string_view bytes) {
  const Path draft = draft_ / name;
  auto file = std::ranges::find(files_, draft, &File::path);
  if (file == files_.end()) {
    if (std::error_code error; fs::is_directory(target_ / name, error)) {
      return cannot_write(target_ / name, EISDIR);
    }
    auto opened = File::open(draft, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (!opened) return cannot_write(target_ / name, errno);
    file = files_.insert(file, std::move(*opened));
  }
  if (!file->write(bytes)) return cannot_write(target_ / name, errno);
  return {};
}

Result<> PendingDirectory::commit() {
  // Network file systems report a full disk only when the data is flushed.
  for (const File& file : files_) {
    if (fdatasync(file.descriptor()) != 0 && errno != EINVAL) return cannot_write(target_, errno);
  }
  if (draft_ != draft_inside(target_)) {
    if (rename(draft_.c_str(), target_.c_str()) != 0) return cannot_write(target_, errno);
    return {};
  }
  for (const File& file : files_) {
    const Path target = target_ / file.path().filename();
    if (rename(file.path().c_str(), target.c_str()) != 0) return cannot_write(target, errno);
  }
  return {};
}

void remove_drafts(const Path& output) {
  std::error_code error;
  fs::remove_all(draft_beside(without_final_slash(output)), error);
  fs::remove_all(draft_inside(output), error);
}

}  // namespace accelscope::formats
