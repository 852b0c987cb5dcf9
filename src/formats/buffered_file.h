#pragma once

#include <string>

#include "base/file.h"

namespace accelscope::formats {

/// A PendingFile for many small writes, which keeps its first error for `commit`.
class BufferedFile {
 public:
  static Result<BufferedFile> create(const Path& path) {
    return PendingFile::create(path, 0666).map([](PendingFile file) {
      return BufferedFile(std::move(file));
    });
  }

  void write(std::string_view bytes) {
    constexpr std::size_t capacity = std::size_t{1} << 18U;
    buffer_ += bytes;
    if (buffer_.size() >= capacity) flush();
  }

  Result<> commit() {
    flush();
    return written_.and_then([&] { return file_.commit(); });
  }

 private:
  explicit BufferedFile(PendingFile file) : file_(std::move(file)) {}

  void flush() {
    if (written_) written_ = file_.write(buffer_);
    buffer_.clear();
  }

  PendingFile file_;
  std::string buffer_;
  Result<> written_;
};

}  // namespace accelscope::formats
