#include "formats/sqlite.h"

#include <unistd.h>

#include <cctype>

namespace accelscope::formats {
namespace {

constexpr int most_value_bytes = 16 << 20;

/// A view or a virtual table could compute rows without end.
Database restrained(Database database) {
  if (!database) return database;
  sqlite3_db_config(database.get(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_drop_modules(database.get(), nullptr);
  sqlite3_limit(database.get(), SQLITE_LIMIT_LENGTH, most_value_bytes);
  return database;
}

}  // namespace

Database connect(const Path& path, std::string_view options, int flags) {
  std::error_code error;
  std::string uri = "file://";
  for (const unsigned char byte : std::filesystem::absolute(path, error).string()) {
    const bool plain = std::isalnum(byte) != 0 || byte == '/';
    uri += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02x}", byte);
  }
  sqlite3* database = nullptr;
  sqlite3_open_v2(uri.append(options).c_str(), &database,
                  flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  return {database, sqlite3_close};
}

Database connect_to_input(const Path& path) {
  std::error_code error;
  // SQLite looks for its other files where a link leads.
  const std::string real = std::filesystem::canonical(path, error);
  const auto has = [&](const char* suffix) {
    return std::filesystem::exists(real + suffix, error);
  };
  // Even to read a database in WAL mode, SQLite makes a log and an index beside it, unless told
  // that it is final.
  if (!has("-wal")) return restrained(connect(path, "?immutable=1", SQLITE_OPEN_READONLY));
  // The log has no writer if it has no index. One who is alone keeps the index in memory.
  const bool is_alone = !has("-shm");
  Database database =
      connect(path, is_alone ? "?vfs=unix-none" : "?readonly_shm=1", SQLITE_OPEN_READONLY);
  sqlite3_db_config(database.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  if (is_alone) sqlite3_exec(database.get(), "PRAGMA locking_mode = EXCLUSIVE", {}, {}, {});
  return restrained(std::move(database));
}

Result<> TextMeter::add(const Database& database, std::uint64_t bytes) {
  bytes_ += bytes;
  if (bytes_ <= allowed_) return {};
  // Measured again each time, since a writer may be at work. A number is longer as text.
  allowed_ = most_value_bytes;
  const std::string name = sqlite3_db_filename(database.get(), "main");
  for (const char* suffix : {"", "-wal"}) {
    std::error_code error;
    const std::uint64_t size = std::filesystem::file_size(name + suffix, error);
    if (!error) allowed_ += 4 * size;
  }
  if (bytes_ <= allowed_) return {};
  return fail("its rows have far more text than the file holds");
}

Statement prepare(const Database& database, const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(database.get(), sql.c_str(), -1, &statement, nullptr);
  return {statement, sqlite3_finalize};
}

PendingDatabase::PendingDatabase(PendingFile file, Path target)
    : file_(std::move(file)),
      target_(std::move(target)),
      database_(connect(file_.draft_path(), "", SQLITE_OPEN_READWRITE)) {}

Result<PendingDatabase> PendingDatabase::create(const Path& path) {
  auto file = PendingFile::create(path, 0666);
  if (!file) return fail(file.error());
  PendingDatabase database(std::move(*file), path);
  // The draft is thrown away after any failure, so it needs no journal.
  const auto begun = database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  if (!begun) return fail(begun.error());
  return database;
}

Result<> PendingDatabase::execute(const std::string& sql) {
  return check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
}

Result<Statement> PendingDatabase::prepare(const std::string& sql) {
  Statement statement = formats::prepare(database_, sql);
  if (const auto prepared = check(statement != nullptr); !prepared) return fail(prepared.error());
  return statement;
}

Result<> PendingDatabase::run(const Statement& statement) {
  Result<> done = check(sqlite3_step(statement.get()) == SQLITE_DONE);
  sqlite3_reset(statement.get());
  return done;
}

Result<> PendingDatabase::commit() {
  if (auto done = execute("COMMIT"); !done) return done;
  database_.reset();
  if (auto done = file_.commit(); !done) return done;
  // SQLite would play the journals of the file that was replaced into this one.
  for (const char* suffix : {"-wal", "-shm", "-journal"}) {
    unlink((target_.string() + suffix).c_str());
  }
  return {};
}

Result<> PendingDatabase::check(bool succeeded) const {
  if (succeeded) return {};
  return fail("cannot write {}: {}", target_.string(), sqlite3_errmsg(database_.get()));
}

}  // namespace accelscope::formats
