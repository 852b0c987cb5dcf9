#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file.h"

namespace accelscope::formats {

/// Files that appear in a directory together at `commit`, or not at all. If the directory exists,
/// they replace those of the same names and leave the others.
class PendingDirectory {
 public:
  static Result<std::unique_ptr<PendingDirectory>> create(const Path& path);

  PendingDirectory(Path target, Path draft)
      : target_(std::move(target)), draft_(std::move(draft)) {}
  PendingDirectory(const PendingDirectory&) = delete;
  PendingDirectory& operator=(const PendingDirectory&) = delete;
  PendingDirectory(PendingDirectory&&) = delete;
  PendingDirectory& operator=(PendingDirectory&&) = delete;
  ~PendingDirectory();

  /// Appends to the file called `name`, which the first call creates.
  Result<> write(const std::string& name, std::string_view bytes);

  Result<> commit();

 private:
  Path target_;
  Path draft_;
  std::vector<File> files_;
};

/// Removes what this process has drafted for the file or directory `output`, for when it is about
/// to end without running destructors.
void remove_drafts(const Path& output);

}  // namespace accelscope::formats
