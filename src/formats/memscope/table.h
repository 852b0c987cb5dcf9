#pragma once

// A dump is one table, stored as CSV or in SQLite. Its rows look the same from here on.

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file.h"

namespace accelscope::formats::memscope {

namespace column {
enum Index : std::uint8_t {
  id,
  event,
  type,
  name,
  time,
  process,
  thread,
  device,
  pointer,
  attributes,
  python_stack,
  native_stack,
  count
};
}  // namespace column

using Row = std::array<std::string_view, column::count>;

inline constexpr Row column_names{
    "ID",        "Event",     "Event Type", "Name", "Timestamp(ns)",      "Process Id",
    "Thread Id", "Device Id", "Ptr",        "Attr", "Call Stack(Python)", "Call Stack(C)"};

/// A row that has been read. A database has some cells as integers, and their text is then empty.
struct ReadRow : Row {
  std::array<std::optional<std::uint64_t>, column::count> integers;
};

constexpr bool holds_integers(std::size_t index) {
  return index == column::id || index == column::time || index == column::process ||
         index == column::thread;
}

/// Where a file has each column.
struct Layout {
  static constexpr std::size_t absent = SIZE_MAX;
  std::array<std::size_t, column::count> positions{};

  /// Ignores order, case, spaces and punctuation. Nothing if this is not a dump's header.
  static std::optional<Layout> match(std::span<const std::string_view> header);

  /// Fails if a column is absent that no dump can do without.
  [[nodiscard]] Result<> check(const Path& path) const;
};

class TableReader {
 public:
  TableReader() = default;
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;
  TableReader(TableReader&&) = delete;
  TableReader& operator=(TableReader&&) = delete;
  virtual ~TableReader() = default;

  /// False at the end. The cells are valid until the next call.
  virtual Result<bool> next(ReadRow& row) = 0;

  /// Of the last row, as a spreadsheet or a database browser would number it.
  std::uint64_t row_number = 0;
  std::uint64_t bytes_read = 0;
  /// The file ends inside the last row, as when its writer is killed.
  bool cut_short = false;
};

class TableWriter {
 public:
  TableWriter() = default;
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;
  TableWriter(TableWriter&&) = delete;
  TableWriter& operator=(TableWriter&&) = delete;
  virtual ~TableWriter() = default;

  /// Attr is `{key:value,...}`, with each value passed through `escape_attribute`.
  virtual Result<> add(const Row& row) = 0;
  virtual Result<> commit() = 0;
};

// The readers are null for a file that holds no dump.
Result<std::unique_ptr<TableReader>> read_csv(File file);
Result<std::unique_ptr<TableReader>> read_database(const Path& path);
Result<std::unique_ptr<TableReader>> read_table(const Path& path);

Result<std::unique_ptr<TableWriter>> write_csv(const Path& path);
Result<std::unique_ptr<TableWriter>> write_database(const Path& path);

}  // namespace accelscope::formats::memscope
