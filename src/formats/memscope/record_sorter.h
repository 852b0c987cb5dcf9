#pragma once

#include <future>
#include <optional>
#include <span>
#include <vector>

#include "base/file.h"
#include "formats/memscope/record.h"

namespace accelscope::formats::memscope {

/// Puts each process's records in the order they happened. A dump has a block's rows where it was
/// freed, so the first allocation may be the last row. To keep memory bounded all the same, sorted
/// runs go to a temporary file and are merged when read.
class RecordSorter {
 public:
  Result<> add(const Record& record);

  /// After the last `add`.
  Result<> finish();

  /// One pass over one process. A row that several files have a copy of comes once.
  class Cursor {
   public:
    /// Null at the end. Valid until the next call.
    const Record* next();

    /// Whether the temporary file could not be read back.
    [[nodiscard]] bool has_failed() const { return failed_; }

   private:
    friend RecordSorter;

    struct Run {
      std::span<const Record> ready;
      std::uint64_t offset = 0;  ///< In the file, of the `left` records that follow those.
      std::size_t left = 0;
      std::vector<Record> buffer;
    };

    static bool is_later(const Run& a, const Run& b);
    bool refill(Run& run);

    const File* file_ = nullptr;
    std::vector<Run> runs_;  ///< A heap, with the earliest first.
    std::optional<Record> last_;
    bool failed_ = false;
  };

  [[nodiscard]] Cursor read(std::uint32_t process) const;

 private:
  struct Extent {
    std::uint64_t offset = 0;
    std::size_t count = 0;
  };

  Result<> spill();
  Result<> await_spill();

  std::vector<Record> records_;

  // These belong to the thread of `spill_` while it runs.
  std::vector<Record> full_;
  std::optional<File> file_;
  std::uint64_t file_bytes_ = 0;
  std::vector<std::vector<Extent>> extents_by_process_;
  std::future<Result<>> spill_;  ///< Last, so that its thread ends before the rest is destroyed.
};

}  // namespace accelscope::formats::memscope
