#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/sqlite.h"

namespace accelscope::formats::msserviceprofiler {

/// One row of either table of marks. Its texts last until the next is read.
struct Row {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int32_t pid = 0;
  std::uint32_t thread = 0;
  std::string_view domain;
  std::string_view name;  ///< Empty in the older table, whose message has it.
  std::string_view message;

  [[nodiscard]] bool has_end() const { return end > 0; }
  /// A span's start is kept by its thread, so one that another thread ended has none.
  [[nodiscard]] bool has_begin() const { return begin > 0 && begin <= end; }
};

/// One process's file, as msServiceProfiler's library wrote it.
class RawDatabase {
 public:
  /// Nothing if it is some other database. Fails if not even its list of tables can be read.
  static Result<std::optional<RawDatabase>> open(const Path& path);

  /// The last value of that name in the table `Meta`.
  [[nodiscard]] std::string meta(std::string_view name) const;

  /// Visits all rows in the order they were stored, up to the first damage in each table, and says
  /// what that was. `next` gives exactly these rows, even if more are being written.
  std::vector<std::string> scan(const std::function<void(const Row&)>& visit);

  /// After `scan`: in the order they ended. False at the end.
  Result<bool> next(Row& row);

 private:
  struct Table {
    std::string name;
    std::string query;
    std::uint64_t readable_rows = 0;
  };

  explicit RawDatabase(Database database) : database_(std::move(database)) {}

  Database database_;
  std::vector<Table> tables_;
  Statement sorted_{nullptr, sqlite3_finalize};
};

}  // namespace accelscope::formats::msserviceprofiler
