#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace accelscope {

using Path = std::filesystem::path;

/// Readable and writable by the owner alone.
inline constexpr mode_t private_mode = 0600;

/// An open descriptor that knows its path, so that errors can name it.
class File {
 public:
  static Result<File> open(const Path& path, int flags, mode_t mode = private_mode);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;

  /// The number of bytes read: fewer than asked for at the end of the file or on an I/O error.
  std::size_t read_at(std::uint64_t offset, void* into, std::size_t bytes) const;

  template <class Plain>
  bool read_object(std::uint64_t offset, Plain& into) const {
    return read_at(offset, &into, sizeof into) == sizeof into;
  }

  Result<> write(std::string_view bytes);

 private:
  File(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  Path path_;
};

/// A file that appears whole at `commit`, or not at all.
class PendingFile {
 public:
  static Result<PendingFile> create(const Path& path, mode_t mode = private_mode);

  PendingFile(PendingFile&& other) noexcept;
  PendingFile& operator=(PendingFile&&) = delete;
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// For a library that opens the file itself.
  [[nodiscard]] const Path& draft_path() const { return file_.path(); }

  Result<> write(std::string_view bytes);
  Result<> commit();

 private:
  PendingFile(File file, Path target) : file_(std::move(file)), target_(std::move(target)) {}

  File file_;
  Path target_;  ///< Empty once there is nothing to clean up.
};

/// Also reads files that report no size, such as those in /proc.
Result<std::string> read_file(const Path& path);

/// Replaces a regular file in one step; writes straight into a pipe or a device.
Result<> write_file(const Path& path, std::string_view bytes, mode_t mode = private_mode);

template <class Plain>
std::string_view bytes_of(const Plain& object) {
  return {reinterpret_cast<const char*>(&object), sizeof object};
}

}  // namespace accelscope
