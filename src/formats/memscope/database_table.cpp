#include <vector>

#include "formats/memscope/table.h"
#include "formats/sqlite.h"

namespace accelscope::formats::memscope {
namespace {

/// msMemScope stores these with the quotes that they would have in a CSV file.
bool has_literal_quotes(const Row& row, std::size_t index) {
  if (index == column::name) return row[column::event] == "MSTX";
  return index >= column::python_stack && !row[index].empty();
}

class DatabaseReader final : public TableReader {
 public:
  DatabaseReader(Database database, Statement rows, const Layout& layout)
      : database_(std::move(database)), rows_(std::move(rows)), layout_(layout) {}

  Result<bool> next(ReadRow& row) override {
    const int status = sqlite3_step(rows_.get());
    if (status == SQLITE_DONE) return false;
    ++row_number;
    if (status != SQLITE_ROW) return fail("{}", sqlite3_errmsg(database_.get()));
    const std::uint64_t before = bytes_read;
    for (std::size_t index = 0; index < column::count; ++index) {
      std::string_view& text = row[index] = cell(index, row.integers[index]);
      bytes_read += text.size();
      if (text.size() >= 2 && text.front() == '"' && text.back() == '"' &&
          has_literal_quotes(row, index)) {
        text = text.substr(1, text.size() - 2);
      }
    }
    return meter_.add(database_, bytes_read - before).map([] { return true; });
  }

 private:
  std::string_view cell(std::size_t index, std::optional<std::uint64_t>& integer) {
    const std::size_t position = layout_.positions[index];
    if (position == Layout::absent) return {};
    sqlite3_value* value = sqlite3_column_value(rows_.get(), static_cast<int>(position));
    if (holds_integers(index)) {
      integer.reset();
      if (sqlite3_value_type(value) == SQLITE_INTEGER) {
        integer = sqlite3_value_int64(value);
        return {};
      }
    }
    const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
    return {text, static_cast<std::size_t>(sqlite3_value_bytes(value))};
  }

  Database database_;
  Statement rows_;
  Layout layout_;
  TextMeter meter_;
};

std::string attributes_as_json(std::string_view attributes) {
  if (attributes.empty()) return "{}";
  std::string json;
  for (const char letter : attributes) {
    if (letter == ':' || letter == ',' || letter == '}') json += '"';
    json += letter;
    if (letter == ':' || letter == ',' || letter == '{') json += '"';
  }
  return json;
}

class DatabaseWriter final : public TableWriter {
 public:
  explicit DatabaseWriter(PendingDatabase database) : database_(std::move(database)) {}

  Result<> create_table() {
    std::string columns;
    std::string places;
    for (std::size_t index = 0; index < column::count; ++index) {
      const char* comma = index == 0 ? "" : ", ";
      columns += fmt::format("{}\"{}\" {}", comma, column_names[index],
                             holds_integers(index) ? "INTEGER" : "TEXT");
      places += fmt::format("{}?", comma);
    }
    return database_.execute("CREATE TABLE memscope_dump (" + columns + ")")
        .and_then(
            [&] { return database_.prepare("INSERT INTO memscope_dump VALUES (" + places + ")"); })
        .map([&](Statement insert) { insert_ = std::move(insert); });
  }

  Result<> add(const Row& row) override {
    for (std::size_t index = 0; index < column::count; ++index) {
      std::string& text = cells_[index];
      if (index == column::attributes) {
        text = attributes_as_json(row[index]);
      } else if (has_literal_quotes(row, index)) {
        text.assign(1, '"').append(row[index]).push_back('"');
      } else {
        text = row[index];
      }
      sqlite3_bind_text64(insert_.get(), static_cast<int>(index + 1), text.data(), text.size(),
                          SQLITE_STATIC, SQLITE_UTF8);
    }
    return database_.run(insert_);
  }

  Result<> commit() override {
    insert_.reset();
    return database_.commit();
  }

 private:
  PendingDatabase database_;
  Statement insert_{nullptr, sqlite3_finalize};
  std::array<std::string, column::count> cells_;
};

}  // namespace

Result<std::unique_ptr<TableReader>> read_database(const Path& path) {
  Database database = connect_to_input(path);
  const auto unreadable = [&] {
    return fail("cannot read {}: {}", path.string(), sqlite3_errmsg(database.get()));
  };
  const Statement tables =
      prepare(database,
              "SELECT name FROM sqlite_master WHERE type = 'table' AND name IN "
              "('memscope_dump', 'leaks_dump') ORDER BY name DESC");
  const int status = tables ? sqlite3_step(tables.get()) : SQLITE_ERROR;
  if (status == SQLITE_DONE) return nullptr;
  if (status != SQLITE_ROW) return unreadable();

  const auto* table = reinterpret_cast<const char*>(sqlite3_column_text(tables.get(), 0));
  Statement rows = prepare(database, fmt::format("SELECT * FROM {}", table));
  if (!rows) return unreadable();
  std::vector<std::string_view> names(sqlite3_column_count(rows.get()));
  for (std::size_t index = 0; index < names.size(); ++index) {
    names[index] = sqlite3_column_name(rows.get(), static_cast<int>(index));
  }
  const auto layout = Layout::match(names);
  if (!layout) return fail("{}: the columns of {} are not msMemScope's", path.string(), table);
  if (const auto whole = layout->check(path); !whole) return fail(whole.error());
  return std::make_unique<DatabaseReader>(std::move(database), std::move(rows), *layout);
}

Result<std::unique_ptr<TableWriter>> write_database(const Path& path) {
  auto database = PendingDatabase::create(path);
  if (!database) return fail(database.error());
  auto writer = std::make_unique<DatabaseWriter>(std::move(*database));
  if (const auto created = writer->create_table(); !created) return fail(created.error());
  return writer;
}

}  // namespace accelscope::formats::memscope
