#include "formats/sqlite.h"
#include "formats/tables/writer.h"

namespace accelscope::formats::tables {
namespace {

class SqliteWriter final : public Writer {
 public:
  explicit SqliteWriter(PendingDatabase database) : database_(std::move(database)) {}

  Result<> create(const Table& table) {
    constexpr std::array type_names{"INTEGER", "REAL", "TEXT"};
    std::string columns;
    std::string places;
    for (const auto& [name, type] : columns_of(table)) {
      const char* comma = places.empty() ? "" : ", ";
      const bool is_key = name == "id" && type == Type::integer;
      columns +=
          fmt::format("{}\"{}\" {}{}", comma, name, type_names.at(static_cast<std::size_t>(type)),
                      is_key ? " PRIMARY KEY" : "");
      places += fmt::format("{}?", comma);
    }
    return database_.execute(fmt::format("CREATE TABLE {} ({})", table.name, columns))
        .and_then([&] {
          return database_.prepare(fmt::format("INSERT INTO {} VALUES ({})", table.name, places));
        })
        .map([&](Statement insert) { inserts_.push_back(std::move(insert)); });
  }

  Result<> add(std::size_t table, std::span<const Cell> cells) override {
    sqlite3_stmt* insert = inserts_[table].get();
    int place = 0;
    for (const Cell& cell : cells) {
      ++place;
      if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
        sqlite3_bind_int64(insert, place, *integer);
      } else if (const auto* real = std::get_if<double>(&cell)) {
        sqlite3_bind_double(insert, place, *real);
      } else if (const auto* text = std::get_if<std::string_view>(&cell)) {
        sqlite3_bind_text64(insert, place, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
      } else {
        sqlite3_bind_null(insert, place);
      }
    }
    return database_.run(inserts_[table]);
  }

  Result<> commit() override {
    inserts_.clear();
    return database_.commit();
  }

 private:
  PendingDatabase database_;
  std::vector<Statement> inserts_;
};

}  // namespace

Result<std::unique_ptr<Writer>> write_sqlite(const Path& file) {
  auto database = PendingDatabase::create(file);
  if (!database) return fail(database.error());
  auto writer = std::make_unique<SqliteWriter>(std::move(*database));
  for (const Table& table : schema) {
    if (const auto created = writer->create(table); !created) return fail(created.error());
  }
  return writer;
}

}  // namespace accelscope::formats::tables
