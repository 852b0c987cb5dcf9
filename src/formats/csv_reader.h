#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "formats/encoding.h"

namespace accelscope::formats {

/// Splits a file into rows of cells, in place. libcsv copies byte by byte, at 280 MB/s, which is a
/// fifth of a million rows a second once they hold stacks.
class CsvReader {
 public:
  enum class Found : std::uint8_t { row, end, stray_quote, unclosed_quote, too_long };

  static constexpr std::size_t most_row_bytes = std::size_t{16} << 20U;

  /// A column that the file's writer neither quotes nor escapes reliably.
  struct LooseColumn {
    std::size_t index = 0;
    std::size_t row_width = 0;
    /// The cell goes on until a piece of its line that this accepts.
    bool (*is_next_cell)(std::string_view text) = nullptr;
  };

  explicit CsvReader(File file);

  /// The first lines, without a byte order mark. Valid until `next`.
  [[nodiscard]] std::string_view head() const { return std::string_view(text_).substr(at_); }

  /// Rows begin `offset` bytes into the head.
  void start(std::size_t offset, char delimiter);
  void allow(LooseColumn column) { loose_ = column; }

  Found next();

  /// Valid until `next`.
  [[nodiscard]] std::span<const std::string_view> cells() const { return cells_; }
  /// Whether the file ended before the row's line break.
  [[nodiscard]] bool lacks_line_break() const { return lacks_line_break_; }
  [[nodiscard]] std::uint64_t bytes_read() const { return file_offset_; }

 private:
  bool read_more();
  Found split(bool loosely);
  const char* take_plain(const char* at);
  const char* take_quoted(const char* at);
  const char* take_loose(const char* at);
  [[nodiscard]] const char* skip_spaces(const char* at) const;
  [[nodiscard]] bool ends_cell(const char* at) const {
    return at == end() || *at == delimiter_ || *at == '\n' || *at == '\r';
  }
  [[nodiscard]] bool is_misaligned() const;
  [[nodiscard]] const char* end() const { return text_.data() + text_.size(); }

  File file_;
  std::uint64_t file_offset_ = 0;
  std::optional<Decoder> utf16_;
  std::string text_;
  std::size_t at_ = 0;
  std::size_t row_end_ = 0;  ///< Where the last `split` stopped.
  char delimiter_ = ',';

  std::optional<LooseColumn> loose_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
  bool lacks_line_break_ = false;
};

}  // namespace accelscope::formats
