#include "formats/spool.h"

namespace accelscope::formats {
namespace {

/// Its file is in the directory for temporary ones, and has no name.
Database open_temporary() {
  sqlite3* database = nullptr;
  sqlite3_open_v2("", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  return {database, sqlite3_close};
}

void bind_bytes(const Statement& statement, int place, std::string_view bytes) {
  sqlite3_bind_blob64(statement.get(), place, bytes.empty() ? "" : bytes.data(), bytes.size(),
                      SQLITE_STATIC);
}

std::string_view bytes_in(const Statement& statement, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement.get(), column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement.get(), column))};
}

std::uint64_t number_in(const Statement& statement, int column) {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement.get(), column));
}

}  // namespace

Spool::Spool() : database_(open_temporary()) {
  execute(
      "PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE; PRAGMA cache_size = -8192; BEGIN; "
      "CREATE TABLE records (name, first, last, owner, payload); "
      "CREATE TABLE merges (child PRIMARY KEY, parent) WITHOUT ROWID");
  add_ = prepare(database_, "INSERT INTO records VALUES (?, ?, ?, ?, ?)");
  merge_ = prepare(database_, "INSERT OR IGNORE INTO merges VALUES (?, ?)");
  check(add_ && merge_);
}

void Spool::add(const Record& record) {
  if (!state_) return;
  bind_bytes(add_, 1, record.group);
  sqlite3_bind_int64(add_.get(), 2, static_cast<std::int64_t>(record.begin));
  sqlite3_bind_int64(add_.get(), 3, static_cast<std::int64_t>(record.end));
  sqlite3_bind_int64(add_.get(), 4, static_cast<std::int64_t>(record.owner));
  bind_bytes(add_, 5, record.payload);
  run(add_);
}

void Spool::merge(std::string_view parent, std::string_view child) {
  if (!state_) return;
  bind_bytes(merge_, 1, child);
  bind_bytes(merge_, 2, parent);
  run(merge_);
}

Result<> Spool::read(const std::function<Result<>(const Record&)>& visit) {
  // Each round halves the chains. A cycle would never settle.
  constexpr int most_rounds = 16;
  for (int round = 0; round < most_rounds && state_; ++round) {
    execute(
        "UPDATE merges SET parent = above.parent FROM merges AS above "
        "WHERE above.child = merges.parent AND above.parent != merges.parent");
    if (sqlite3_changes(database_.get()) == 0) break;
  }
  const Statement records =
      prepare(database_,
              "SELECT coalesce(parent, name), first, last, owner, payload FROM records "
              "LEFT JOIN merges ON child = name ORDER BY 1, 2, records.rowid");
  check(records != nullptr);
  while (state_) {
    const int status = sqlite3_step(records.get());
    if (status == SQLITE_DONE) break;
    check(status == SQLITE_ROW);
    if (!state_) break;
    state_ = visit({bytes_in(records, 0), number_in(records, 1), number_in(records, 2),
                    number_in(records, 3), bytes_in(records, 4)});
  }
  return state_;
}

void Spool::check(bool succeeded) {
  if (succeeded || !state_) return;
  state_ = fail("cannot write a temporary file: {}; TMPDIR chooses its directory",
                sqlite3_errmsg(database_.get()));
}

void Spool::execute(const char* sql) {
  check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr) == SQLITE_OK);
}

void Spool::run(const Statement& statement) {
  check(sqlite3_step(statement.get()) == SQLITE_DONE);
  sqlite3_reset(statement.get());
}

}  // namespace accelscope::formats
