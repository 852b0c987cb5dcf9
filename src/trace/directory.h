#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "trace/session.h"

namespace accelscope::trace {

/// A trace: a directory with a session file, a control file, and files for each process image.
/// An image is named PID-NUMBER, where the numbers give the order in which they started.
class Directory {
 public:
  /// Makes `path` a private, empty directory. Refuses one that holds anything.
  static Result<Directory> create(const Path& path);

  /// Fails unless `path` looks like a trace in a format that this release reads.
  static Result<Directory> open(const Path& path);

  [[nodiscard]] const Path& path() const { return handle_.path(); }
  [[nodiscard]] Path raw_path(const std::string& image) const;
  [[nodiscard]] Path packed_path(const std::string& image) const;

  /// The images that have a raw or a packed file, in the order they started.
  [[nodiscard]] std::vector<std::string> images() const;

  [[nodiscard]] Result<Session> read_session() const;
  [[nodiscard]] Result<> write_session(const Session& session) const;

  /// Tries to become the only one who may pack files, for as long as this object lives.
  bool claim();

  /// Removes the files that a packed image has replaced.
  void remove_raw(const std::string& image) const;

  /// Removes what a writer left half done. Needs `claim`.
  void remove_drafts() const;

  /// Undoes `create`, for a run that could not start.
  void discard() const;

 private:
  Directory(File handle, bool made) : handle_(std::move(handle)), made_(made) {}

  File handle_;
  bool made_;
};

}  // namespace accelscope::trace
