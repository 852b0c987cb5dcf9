#include <algorithm>

#include "base/text.h"
#include "formats/csv_cell.h"
#include "formats/csv_reader.h"
#include "formats/memscope/table.h"
#include "formats/memscope/values.h"

namespace accelscope::formats::memscope {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::array text_columns{column::name, column::python_stack, column::native_stack};

/// msMemScope prints names as they are, commas and quotes included. The timestamp comes next.
bool is_timestamp(std::string_view text) {
  return parse_number(bare(text)) >= 1'000'000'000'000'000 && text.find('x') == npos;
}

struct Header {
  Layout layout;
  std::size_t width = 0;
  char delimiter = ',';
};

std::optional<Header> match_header(std::string_view line) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    std::vector<std::string_view> names;
    for (std::size_t at = 0; at <= line.size(); at += names.back().size() + 1) {
      names.push_back(line.substr(at, line.find(delimiter, at) - at));
    }
    // A spreadsheet pads every row to the width of the widest.
    while (!names.empty() && bare(names.back()).empty()) names.pop_back();
    if (const auto layout = Layout::match(names)) return Header{*layout, names.size(), delimiter};
  }
  return std::nullopt;
}

class CsvTableReader final : public TableReader {
 public:
  CsvTableReader(CsvReader csv, const Header& header) : csv_(std::move(csv)), header_(header) {
    const auto& positions = header.layout.positions;
    if (positions[column::name] + 1 == positions[column::time] && positions[column::time] != 0) {
      csv_.allow({positions[column::name], header.width, is_timestamp});
    }
  }

  Result<bool> next(ReadRow& row) override {
    const CsvReader::Found found = csv_.next();
    if (found == CsvReader::Found::end) return false;
    ++row_number;
    bytes_read = csv_.bytes_read();
    if (found == CsvReader::Found::too_long) {
      return fail("it is longer than {}; is a quote never closed?",
                  format_bytes(CsvReader::most_row_bytes));
    }
    const auto cells = csv_.cells();
    cut_short = found == CsvReader::Found::unclosed_quote ||
                (csv_.lacks_line_break() && cells.size() < header_.width);
    if (found == CsvReader::Found::unclosed_quote) return fail("a quote is never closed");
    if (found == CsvReader::Found::stray_quote) return fail("a quote is missing or not doubled");
    for (std::size_t index = 0; index < column::count; ++index) {
      const std::size_t position = header_.layout.positions[index];
      row[index] = position < cells.size() ? cells[position] : std::string_view();
    }
    for (const column::Index index : text_columns) {
      if (row[index].find('\'') == npos) continue;
      row[index] = unguarded_[index] = without_formula_guards(row[index]);
    }
    return true;
  }

 private:
  CsvReader csv_;
  Header header_;
  std::array<std::string, column::count> unguarded_;
};

class CsvTableWriter final : public TableWriter {
 public:
  explicit CsvTableWriter(PendingFile file) : file_(std::move(file)) { append(column_names); }

  Result<> add(const Row& row) override {
    append(row);
    constexpr std::size_t block_bytes = std::size_t{1} << 18U;
    return text_.size() < block_bytes ? Result<>() : flush();
  }

  Result<> commit() override {
    return flush().and_then([&] { return file_.commit(); });
  }

 private:
  void append(const Row& row) {
    for (std::size_t index = 0; index < column::count; ++index) {
      append_cell(text_, row[index], index == column::name && row[column::event] == "MSTX");
      text_ += index + 1 == column::count ? '\n' : ',';
    }
  }

  Result<> flush() {
    Result<> written = file_.write(text_);
    text_.clear();
    return written;
  }

  PendingFile file_;
  std::string text_;
};

}  // namespace

Result<std::unique_ptr<TableReader>> read_csv(File file) {
  const Path path = file.path();
  CsvReader csv(std::move(file));
  const std::string_view head = csv.head();
  constexpr std::uint64_t max_title_rows = 100;
  std::size_t at = 0;
  for (std::uint64_t number = 1; number <= max_title_rows && at < head.size(); ++number) {
    const std::size_t end = std::min(head.find_first_of("\r\n", at), head.size());
    const auto header = match_header(head.substr(at, end - at));
    at = std::min(end + (head.substr(end).starts_with("\r\n") ? 2 : 1), head.size());
    if (!header) continue;
    if (const auto whole = header->layout.check(path); !whole) return fail(whole.error());
    csv.start(at, header->delimiter);
    auto reader = std::make_unique<CsvTableReader>(std::move(csv), *header);
    reader->row_number = number;
    return reader;
  }
  return nullptr;
}

Result<std::unique_ptr<TableWriter>> write_csv(const Path& path) {
  auto file = PendingFile::create(path, 0666);
  if (!file) return fail(file.error());
  return std::make_unique<CsvTableWriter>(std::move(*file));
}

}  // namespace accelscope::formats::memscope
