#pragma once

// How a dump spells what is inside a cell.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace accelscope::formats::memscope {

/// Equal but for the case of letters.
inline bool same_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, [](char a, char b) { return (a | ' ') == (b | ' '); });
}

/// Without the spaces and quotes around it.
inline std::string_view bare(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '"')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '"')) text.remove_suffix(1);
  return text;
}

/// `N/A`, or what other programs turn it into.
bool is_absent(std::string_view cell);

/// The general case of `parse_number`.
std::optional<std::uint64_t> parse_any_number(std::string_view cell);

/// Decimal or `0x` hexadecimal, also with grouped digits or `.0`. Nothing if digits may be lost.
[[gnu::always_inline]] inline std::optional<std::uint64_t> parse_number(std::string_view cell) {
  // Up to this length nothing overflows, and checking for that is most of the cost of from_chars.
  if (cell.empty() || cell.size() > 19) return parse_any_number(cell);
  std::uint64_t number = 0;
  for (const char letter : cell) {
    const auto digit = static_cast<unsigned char>(letter - '0');
    if (digit > 9) return parse_any_number(cell);
    number = number * 10 + digit;
  }
  return number;
}

/// Why `parse_number` refused it, to follow the column's name.
std::string explain_bad_number(std::string_view cell);

/// The parts of Attr that are read. Those that a row lacks are empty.
struct Attributes {
  std::string_view allocation_id, addr, size, total, free, reserved, req_size;
  std::string_view owner, module_id, page_type, alloc_type, pinned, shadow, stream_id;
  // Only `export` writes these, for what msMemScope has no words for.
  std::string_view pool, parent, caller;
};

/// Reads both `{key:value,...}` and the JSON of a database. Nothing if it is neither.
std::optional<Attributes> parse_attributes(std::string_view cell);

/// Percent-encodes whatever would end a value, in either spelling, or start a cell.
std::string escape_attribute(std::string_view text);
std::string unescape_attribute(std::string_view value);

}  // namespace accelscope::formats::memscope
