#pragma once

#include <memory>
#include <span>
#include <variant>

#include "base/file.h"
#include "formats/tables/schema.h"

namespace accelscope::formats::tables {

/// Null, or of its column's type. Text is valid UTF-8.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string_view>;

/// Stores every table of the schema, from rows that come in any order.
class Writer {
 public:
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  Writer(Writer&&) = delete;
  Writer& operator=(Writer&&) = delete;
  virtual ~Writer() = default;

  virtual Result<> add(std::size_t table, std::span<const Cell> cells) = 0;
  virtual Result<> commit() = 0;
};

Result<std::unique_ptr<Writer>> write_sqlite(const Path& file);
Result<std::unique_ptr<Writer>> write_parquet(const Path& directory);

}  // namespace accelscope::formats::tables
