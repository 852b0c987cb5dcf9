#pragma once

#include <sqlite3.h>

#include <memory>
#include <string>

#include "base/file.h"

namespace accelscope::formats {

using Database = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// `options` is the query of a URI. A connection that could not be opened fails its first
/// statement, with the reason.
Database connect(const Path& path, std::string_view options, int flags);

/// Reads what has been committed, even while its writer runs, and neither changes nor makes a file.
Database connect_to_input(const Path& path);

/// Counts the text that rows have given. A column's default, or a generated column, can give each
/// row megabytes that take no room in the file.
class TextMeter {
 public:
  /// Fails once there has been more than the file could store.
  Result<> add(const Database& database, std::uint64_t bytes);

 private:
  std::uint64_t bytes_ = 0;
  std::uint64_t allowed_ = 0;
};

/// Null on failure.
Statement prepare(const Database& database, const std::string& sql);

/// A database that appears whole at `commit`, or not at all. Its statements must be gone by then.
class PendingDatabase {
 public:
  static Result<PendingDatabase> create(const Path& path);

  Result<> execute(const std::string& sql);
  Result<Statement> prepare(const std::string& sql);

  /// Runs a statement that gives no rows, and makes it ready to run again.
  Result<> run(const Statement& statement);

  Result<> commit();

 private:
  PendingDatabase(PendingFile file, Path target);

  [[nodiscard]] Result<> check(bool succeeded) const;

  PendingFile file_;
  Path target_;
  Database database_;
};

}  // namespace accelscope::formats
