#include "formats/csv_reader.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace accelscope::formats {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 17U;

}  // namespace

CsvReader::CsvReader(File file) : file_(std::move(file)) {
  std::array<char, 2> mark{};
  file_.read_object(0, mark);
  if (bytes_of(mark) == "\xff\xfe") utf16_.emplace("UTF-16LE");
  if (bytes_of(mark) == "\xfe\xff") utf16_.emplace("UTF-16BE");
  read_more();
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text_.starts_with(byte_order_mark)) at_ = byte_order_mark.size();
}

void CsvReader::start(std::size_t offset, char delimiter) {
  at_ += offset;
  delimiter_ = delimiter;
}

/// If it returns false, the text has not moved.
bool CsvReader::read_more() {
  if (file_offset_ >= file_.size() || text_.size() - at_ > most_row_bytes) return false;
  text_.erase(0, std::exchange(at_, 0));
  const std::size_t kept = text_.size();
  const std::size_t wanted = std::max(block_bytes, kept);
  std::size_t taken = 0;
  if (utf16_) {
    std::string bytes(wanted, '\0');
    bytes.resize(file_.read_at(file_offset_, bytes.data(), wanted));
    taken = utf16_->decode(bytes, text_);
  } else {
    text_.resize(kept + wanted);
    taken = file_.read_at(file_offset_, text_.data() + kept, wanted);
    text_.resize(kept + taken);
  }
  // What cannot be read must not pass for the end of the file: a lone quote spoils the row.
  if (taken == 0) text_ += ",\"";
  file_offset_ = taken == 0 ? file_.size() : file_offset_ + taken;
  return true;
}

CsvReader::Found CsvReader::next() {
  const auto split_whole = [&](bool loosely) {
    Found found = split(loosely);
    while (row_end_ == text_.size() && read_more()) found = split(loosely);
    return found;
  };
  Found found = split_whole(false);
  if (loose_ && found != Found::end && (found != Found::row || is_misaligned())) {
    if (text_.size() - at_ < block_bytes) read_more();
    found = split_whole(true);
  }
  if (row_end_ - at_ > most_row_bytes) found = Found::too_long;
  at_ = row_end_;
  return found;
}

bool CsvReader::is_misaligned() const {
  return cells_.size() > loose_->row_width && !loose_->is_next_cell(cells_[loose_->index + 1]);
}

CsvReader::Found CsvReader::split(bool loosely) {
  cells_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  row_end_ = text_.size();
  const char* at = text_.data() + at_;
  if (at == end()) return Found::end;
  for (;; ++at) {
    at = skip_spaces(at);
    const char* after = loosely && cells_.size() == loose_->index ? take_loose(at) : nullptr;
    if (after == nullptr) after = at != end() && *at == '"' ? take_quoted(at) : take_plain(at);
    if (after == nullptr) return Found::unclosed_quote;
    at = after;
    if (at == end() || *at != delimiter_) break;
  }
  const bool stray = !ends_cell(at);
  lacks_line_break_ = at == end();
  if (at != end() && *at == '\r') ++at;
  if (at != end() && *at == '\n') ++at;
  row_end_ = static_cast<std::size_t>(at - text_.data());
  return stray ? Found::stray_quote : Found::row;
}

const char* CsvReader::skip_spaces(const char* at) const {
  while (at != end() && *at == ' ') ++at;
  return at;
}

const char* CsvReader::take_plain(const char* at) {
  const char* after = at;
  // Testing byte by byte would be a fifth of the whole import.
  using Bytes [[gnu::vector_size(8)]] = char;
  static_assert(std::endian::native == std::endian::little);
  for (Bytes bytes; end() - after >= 8; after += 8) {
    std::memcpy(&bytes, after, sizeof bytes);
    const auto stops =
        std::bit_cast<std::uint64_t>((bytes == delimiter_) | (bytes == '\n') | (bytes == '\r'));
    if (stops == 0) continue;
    after += std::countr_zero(stops) / 8;
    break;
  }
  while (!ends_cell(after)) ++after;
  const char* last = after;
  while (last != at && last[-1] == ' ') --last;
  cells_.emplace_back(at, last);
  return after;
}

const char* CsvReader::take_quoted(const char* at) {
  const char* begin = at + 1;
  std::string* pieces = nullptr;
  for (;;) {
    const auto* quote = static_cast<const char*>(std::memchr(begin, '"', end() - begin));
    if (quote == nullptr) return nullptr;
    if (quote + 1 == end() || quote[1] != '"') {
      cells_.push_back(pieces == nullptr ? std::string_view(begin, quote)
                                         : std::string_view(pieces->append(begin, quote)));
      return skip_spaces(quote + 1);
    }
    if (pieces == nullptr) pieces = &unescaped_.emplace_back();
    pieces->append(begin, quote + 1);
    begin = quote + 2;
  }
}

const char* CsvReader::take_loose(const char* at) {
  std::string_view line(at, end());
  line = line.substr(0, line.find_first_of("\r\n"));
  std::size_t length = line.find(delimiter_);
  while (length != std::string_view::npos) {
    const std::size_t next = line.find(delimiter_, length + 1);
    if (loose_->is_next_cell(line.substr(length + 1, next - length - 1))) break;
    length = next;
  }
  if (length == std::string_view::npos) return nullptr;
  const bool quoted = length >= 2 && line.front() == '"' && line[length - 1] == '"';
  cells_.push_back(quoted ? line.substr(1, length - 2) : line.substr(0, length));
  if (!quoted && delimiter_ != ',') {
    // A spreadsheet split it at its commas, and saved the pieces as cells.
    std::string& joined = unescaped_.emplace_back(cells_.back());
    std::ranges::replace(joined, delimiter_, ',');
    cells_.back() = joined;
  }
  return at + length;
}

}  // namespace accelscope::formats
