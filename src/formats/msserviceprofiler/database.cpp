#include "formats/msserviceprofiler/database.h"

#include <array>

#include "base/text.h"

namespace accelscope::formats::msserviceprofiler {
namespace {

struct Layout {
  std::string_view table;
  std::string_view columns;  ///< In the order of `Row`.
};

constexpr std::array layouts{
    Layout{
        "slice",
        "timestamp, coalesce(end_time, timestamp + duration) AS ended, pid, tid, cat, name, args"},
    Layout{"Mstx", "timestamp, endTimestamp AS ended, pid, tid, '', '', message"},
};

std::string_view text_at(const Statement& rows, int column) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(rows.get(), column));
  return {text, static_cast<std::size_t>(sqlite3_column_bytes(rows.get(), column))};
}

Row row_of(const Statement& rows) {
  const auto time_at = [&](int column) -> std::int64_t {
    const bool is_integer = sqlite3_column_type(rows.get(), column) == SQLITE_INTEGER;
    return is_integer ? sqlite3_column_int64(rows.get(), column) : 0;
  };
  return {time_at(0),
          time_at(1),
          sqlite3_column_int(rows.get(), 2),
          static_cast<std::uint32_t>(sqlite3_column_int(rows.get(), 3)),
          text_at(rows, 4),
          text_at(rows, 5),
          text_at(rows, 6)};
}

/// A view is none, since it could compute rows without end.
bool has_table(const Database& database, std::string_view name) {
  const Statement found = prepare(
      database,
      fmt::format("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name LIKE '{}'", name));
  return found && sqlite3_step(found.get()) == SQLITE_ROW;
}

}  // namespace

Result<std::optional<RawDatabase>> RawDatabase::open(const Path& path) {
  RawDatabase raw(connect_to_input(path));
  const Database& database = raw.database_;
  // Or else SQLite refuses a file that was cut short, however much of it is left.
  sqlite3_db_config(database.get(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
  // All that follows sees the same rows.
  if (sqlite3_exec(database.get(), "BEGIN; SELECT * FROM sqlite_master", {}, {}, {}) != SQLITE_OK)
    return fail("{}", sqlite3_errmsg(database.get()));

  // That table is made with the first mark, and betrays one whose own is damaged beyond finding.
  bool has_marks = has_table(database, "thread");
  for (const auto& [table, columns] : layouts) {
    if (!has_table(database, table)) continue;
    std::string query = fmt::format("SELECT {}, rowid AS stored FROM {}", columns, table);
    if (prepare(database, query)) {
      raw.tables_.push_back({std::string(table), std::move(query)});
    } else {
      has_marks = true;
    }
  }
  // A process that marked nothing has made neither table.
  const bool is_idle = !has_marks && !raw.meta("hostname").empty() && !raw.meta("ppid").empty();
  if (raw.tables_.empty() && !is_idle) return std::nullopt;
  return raw;
}

std::string RawDatabase::meta(std::string_view name) const {
  if (!has_table(database_, "Meta")) return "";
  const Statement value = prepare(
      database_, fmt::format("SELECT value FROM Meta WHERE name = '{}' ORDER BY rowid DESC", name));
  return value && sqlite3_step(value.get()) == SQLITE_ROW ? std::string(text_at(value, 0)) : "";
}

std::vector<std::string> RawDatabase::scan(const std::function<void(const Row&)>& visit) {
  std::vector<std::string> damage;
  for (Table& table : tables_) {
    const Statement rows = prepare(database_, table.query + " ORDER BY rowid");
    TextMeter meter;
    Result<> sound;
    for (table.readable_rows = 0;; ++table.readable_rows) {
      if (const int status = sqlite3_step(rows.get()); status != SQLITE_ROW) {
        if (status != SQLITE_DONE) sound = fail("{}", sqlite3_errmsg(database_.get()));
        break;
      }
      const Row row = row_of(rows);
      sound = meter.add(database_, row.domain.size() + row.name.size() + row.message.size());
      if (!sound) break;
      visit(row);
    }
    if (sound) continue;
    damage.push_back(fmt::format("its table {} is lost after {}: {}", table.name,
                                 count_of(table.readable_rows, "row"), sound.error().message));
  }
  return damage;
}

Result<bool> RawDatabase::next(Row& row) {
  if (!sorted_) {
    std::string all;
    for (const Table& table : tables_) {
      if (table.readable_rows == 0) continue;
      // With a limit, SQLite never steps on into the damage.
      all += fmt::format("{}SELECT * FROM ({} ORDER BY rowid LIMIT {})",
                         all.empty() ? "" : " UNION ALL ", table.query, table.readable_rows);
    }
    if (all.empty()) return false;
    // Threads hand in their rows in bursts. SQLite sorts on disk what does not fit its cache.
    sorted_ = prepare(database_, all + " ORDER BY ended, stored");
  }
  const int status = sorted_ ? sqlite3_step(sorted_.get()) : SQLITE_ERROR;
  if (status == SQLITE_DONE) return false;
  if (status != SQLITE_ROW) return fail("{}", sqlite3_errmsg(database_.get()));
  row = row_of(sorted_);
  return true;
}

}  // namespace accelscope::formats::msserviceprofiler
