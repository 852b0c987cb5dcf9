// One Parquet file for each table. Every column is optional, plainly encoded and compressed with
// zstd, in one page for each row group. The field numbers are those of the format's parquet.thrift.

#include <zstd.h>

#include "formats/pending_directory.h"
#include "formats/tables/thrift.h"
#include "formats/tables/writer.h"

namespace accelscope::formats::tables {
namespace {

constexpr std::string_view magic = "PAR1";
constexpr std::size_t group_bytes = std::size_t{4} << 20U;

constexpr unsigned plain_encoding = 0;
constexpr unsigned run_length_encoding = 3;
constexpr unsigned zstd_codec = 6;
constexpr unsigned data_page = 0;
constexpr unsigned optional_repetition = 1;
constexpr unsigned utf8_annotation = 0;

unsigned physical_type(Type type) {
  constexpr std::array<unsigned, 3> int64_double_bytes{2, 5, 6};
  return int64_double_bytes.at(static_cast<std::size_t>(type));
}

Result<std::string> compress(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) return fail("cannot compress: {}", ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

/// One column's part of the row group that is being filled.
struct Chunk {
  Column column;
  std::string present;  ///< A bit for each row.
  std::string values;

  /// How many bytes it has grown.
  std::size_t add(const Cell& cell, std::size_t row) {
    if (row % 8 == 0) present += '\0';
    const std::size_t before = values.size();
    if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
      values += bytes_of(*integer);
    } else if (const auto* real = std::get_if<double>(&cell)) {
      values += bytes_of(*real);
    } else if (const auto* text = std::get_if<std::string_view>(&cell)) {
      values.append(bytes_of(static_cast<std::uint32_t>(text->size()))).append(*text);
    } else {
      return 0;
    }
    present.back() = static_cast<char>(present.back() | 1 << row % 8);
    return values.size() - before;
  }

  /// The definition levels as one bit-packed run, then the values that are not null.
  std::string take_page() {
    std::string levels;
    append_varint(levels, present.size() << 1U | 1U);
    levels += present;
    std::string page(bytes_of(static_cast<std::uint32_t>(levels.size())));
    page.append(levels).append(values);
    present.clear();
    values.clear();
    return page;
  }
};

class TableFile {
 public:
  TableFile(PendingDirectory& directory, const Table& table)
      : directory_(directory), name_(fmt::format("{}.parquet", table.name)) {
    for (const Column& column : columns_of(table)) chunks_.push_back({column});
  }

  Result<> add(std::span<const Cell> cells) {
    for (std::size_t index = 0; index < cells.size(); ++index)
      buffered_bytes_ += chunks_[index].add(cells[index], buffered_rows_);
    ++buffered_rows_;
    return buffered_bytes_ >= group_bytes ? write_group() : Result<>();
  }

  Result<> finish() {
    if (auto written = write_group(); !written) return written;
    std::string elements = Thrift().add_text(4, "schema").add_int32(5, chunks_.size()).encode();
    for (const Chunk& chunk : chunks_) {
      Thrift element;
      element.add_int32(1, physical_type(chunk.column.type))
          .add_int32(3, optional_repetition)
          .add_text(4, chunk.column.name);
      if (chunk.column.type == Type::text) element.add_int32(6, utf8_annotation);
      elements += element.encode();
    }
    std::string footer = Thrift()
                             .add_int32(1, 1)
                             .add_list(2, Thrift::structure, chunks_.size() + 1, elements)
                             .add_int64(3, rows_)
                             .add_list(4, Thrift::structure, group_count_, groups_)
                             .add_text(6, "accelscope version " ACCELSCOPE_VERSION)
                             .encode();
    footer.append(bytes_of(static_cast<std::uint32_t>(footer.size()))).append(magic);
    return write(footer);
  }

 private:
  Result<> write(std::string_view bytes) {
    if (!std::exchange(begun_, true)) {
      if (auto written = directory_.write(name_, magic); !written) return written;
    }
    offset_ += bytes.size();
    return directory_.write(name_, bytes);
  }

  /// Gives its description for the footer.
  Result<std::string> write_chunk(Chunk& chunk) {
    const std::string page = chunk.take_page();
    const auto packed = compress(page);
    if (!packed) return fail(packed.error());
    const std::string header = Thrift()
                                   .add_int32(1, data_page)
                                   .add_int32(2, page.size())
                                   .add_int32(3, packed->size())
                                   .add_struct(5, Thrift()
                                                      .add_int32(1, buffered_rows_)
                                                      .add_int32(2, plain_encoding)
                                                      .add_int32(3, run_length_encoding)
                                                      .add_int32(4, run_length_encoding))
                                   .encode();
    Thrift metadata;
    metadata.add_int32(1, physical_type(chunk.column.type))
        .add_list(
            2, Thrift::int32, 2,
            Thrift::encode_number(plain_encoding) + Thrift::encode_number(run_length_encoding))
        .add_list(3, Thrift::binary, 1, Thrift::encode_text(chunk.column.name))
        .add_int32(4, zstd_codec)
        .add_int64(5, buffered_rows_)
        .add_int64(6, header.size() + page.size())
        .add_int64(7, header.size() + packed->size())
        .add_int64(9, offset_);
    if (const auto written = write(header + *packed); !written) return fail(written.error());
    return Thrift().add_int64(2, 0).add_struct(3, metadata).encode();
  }

  Result<> write_group() {
    if (buffered_rows_ == 0) return {};
    std::string descriptions;
    for (Chunk& chunk : chunks_) {
      const auto description = write_chunk(chunk);
      if (!description) return fail(description.error());
      descriptions += *description;
    }
    groups_ += Thrift()
                   .add_list(1, Thrift::structure, chunks_.size(), descriptions)
                   .add_int64(2, std::exchange(buffered_bytes_, 0))
                   .add_int64(3, buffered_rows_)
                   .encode();
    ++group_count_;
    rows_ += std::exchange(buffered_rows_, 0);
    return {};
  }

  PendingDirectory& directory_;
  std::string name_;
  std::vector<Chunk> chunks_;
  std::size_t buffered_rows_ = 0;
  std::size_t buffered_bytes_ = 0;
  bool begun_ = false;
  std::uint64_t offset_ = magic.size();
  std::uint64_t rows_ = 0;
  std::string groups_;
  std::size_t group_count_ = 0;
};

class ParquetWriter final : public Writer {
 public:
  explicit ParquetWriter(std::unique_ptr<PendingDirectory> directory)
      : directory_(std::move(directory)) {
    for (const Table& table : schema) files_.emplace_back(*directory_, table);
  }

  Result<> add(std::size_t table, std::span<const Cell> cells) override {
    return files_[table].add(cells);
  }

  Result<> commit() override {
    for (TableFile& file : files_) {
      if (auto finished = file.finish(); !finished) return finished;
    }
    return directory_->commit();
  }

 private:
  std::unique_ptr<PendingDirectory> directory_;
  std::vector<TableFile> files_;
};

}  // namespace

Result<std::unique_ptr<Writer>> write_parquet(const Path& directory) {
  auto pending = PendingDirectory::create(directory);
  if (!pending) return fail(pending.error());
  return std::make_unique<ParquetWriter>(std::move(*pending));
}

}  // namespace accelscope::formats::tables
