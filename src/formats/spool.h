#pragma once

#include <functional>

#include "formats/sqlite.h"

namespace accelscope::formats {

/// Sorts records on disk, by group and then by time. Processes are replayed one after the other,
/// so nothing is known of all that a request did until the last one has ended.
class Spool {
 public:
  struct Record {
    std::string_view group;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t owner = 0;
    std::string_view payload;
  };

  Spool();

  void add(const Record& record);

  /// Puts the records of the group `child` in the group `parent`, whenever they are added.
  void merge(std::string_view parent, std::string_view child);

  /// Gives the first error of any step. Nothing may be added afterwards.
  Result<> read(const std::function<Result<>(const Record&)>& visit);

 private:
  void check(bool succeeded);
  void execute(const char* sql);
  void run(const Statement& statement);

  Database database_;
  Statement add_{nullptr, sqlite3_finalize};
  Statement merge_{nullptr, sqlite3_finalize};
  Result<> state_;
};

}  // namespace accelscope::formats
