#include "formats/memscope/values.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "base/text.h"

namespace accelscope::formats::memscope {
namespace {

constexpr std::size_t npos = std::string_view::npos;

template <int Base>
std::optional<std::uint64_t> parse_digits(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, Base);
  return error == std::errc{} && end == digits.end() ? std::optional(number) : std::nullopt;
}

/// "1,234,567" and "1234567.0". No value in a dump has a fraction, so neither is ambiguous.
std::optional<std::uint64_t> parse_formatted(std::string_view cell) {
  for (const std::string_view zeros : {".0", ".00", ",0", ",00"}) {
    if (cell.ends_with(zeros)) cell.remove_suffix(zeros.size());
  }
  constexpr std::string_view decimal_digits = "0123456789";
  std::string digits(cell.substr(0, cell.find_first_not_of(decimal_digits)));
  cell.remove_prefix(digits.size());
  if (digits.empty() || (!cell.empty() && digits.size() > 3)) return std::nullopt;
  constexpr std::array<std::string_view, 6> marks{",", ".", " ", "'", "\u00a0", "\u202f"};
  const auto* mark = std::ranges::find_if(marks, [&](auto each) { return cell.starts_with(each); });
  while (!cell.empty()) {
    if (mark == marks.end() || !cell.starts_with(*mark) || cell.size() < mark->size() + 3) {
      return std::nullopt;
    }
    digits += cell.substr(mark->size(), 3);
    cell.remove_prefix(mark->size() + 3);
  }
  return parse_digits<10>(digits);
}

/// Only if the mantissa has every digit, which a spreadsheet's does not.
std::optional<std::uint64_t> parse_scientific(std::string_view cell) {
  const std::size_t letter = cell.find_first_of("Ee");
  if (letter == npos || letter < 3 || cell[1] != '.' || cell.substr(letter + 1, 1) != "+")
    return std::nullopt;
  const std::string_view fraction = cell.substr(2, letter - 2);
  const auto exponent = parse_digits<10>(cell.substr(letter + 2));
  if (!exponent || *exponent > fraction.size() ||
      fraction.find_first_not_of('0', *exponent) != npos)
    return std::nullopt;
  return parse_digits<10>(std::string(1, cell[0]).append(fraction.substr(0, *exponent)));
}

std::string_view* slot_for(std::string_view key, Attributes& into) {
  if (key == "allocation_id") return &into.allocation_id;
  if (key == "addr") return &into.addr;
  if (key == "size") return &into.size;
  if (key == "total") return &into.total;
  if (key == "free") return &into.free;
  if (key == "reserved") return &into.reserved;
  if (key == "req_size") return &into.req_size;
  if (key == "owner") return &into.owner;
  if (key == "MID") return &into.module_id;
  if (key == "page_type") return &into.page_type;
  if (key == "alloc_type") return &into.alloc_type;
  if (key == "pinned") return &into.pinned;
  if (key == "shadow") return &into.shadow;
  if (key == "streamId") return &into.stream_id;
  if (key == "pool") return &into.pool;
  if (key == "parent") return &into.parent;
  if (key == "caller") return &into.caller;
  return nullptr;
}

}  // namespace

bool is_absent(std::string_view cell) {
  return cell.empty() || same_word(cell, "N/A") || same_word(cell, "NA") ||
         same_word(cell, "#N/A") || same_word(cell, "NaN") || same_word(cell, "NULL");
}

std::optional<std::uint64_t> parse_any_number(std::string_view cell) {
  if (cell.empty()) return std::nullopt;
  if (same_word(cell.substr(0, 2), "0x")) return parse_digits<16>(cell.substr(2));
  if (const auto plain = parse_digits<10>(cell)) return plain;
  if (const auto scientific = parse_scientific(cell)) return scientific;
  return parse_formatted(cell);
}

std::string explain_bad_number(std::string_view cell) {
  if (is_absent(cell)) return "is missing";
  const std::string shown = shorten(valid_utf8(cell), 40);
  const std::size_t exponent = cell.find_first_not_of("0123456789.,");
  if (exponent != 0 && exponent != npos && same_word(cell.substr(exponent, 1), "e")) {
    return fmt::format(
        "'{}' is in scientific notation, so a spreadsheet has dropped its last digits; use the "
        "file that msMemScope wrote",
        shown);
  }
  return fmt::format("'{}' is not a whole number from 0 to 2^64", shown);
}

std::optional<Attributes> parse_attributes(std::string_view cell) {
  std::optional<Attributes> found(std::in_place);
  cell = bare(cell);
  if (cell.size() < 2 || cell.front() != '{' || cell.back() != '}') {
    return is_absent(cell) ? found : std::nullopt;
  }
  cell = cell.substr(1, cell.size() - 2);
  // A value may hold commas: it goes on until a piece that has a colon.
  std::string_view* slot = nullptr;
  const char* value = nullptr;
  for (std::size_t at = 0; at < cell.size();) {
    const std::string_view piece = cell.substr(at, cell.find(',', at) - at);
    at += piece.size() + 1;
    if (const std::size_t colon = piece.find(':'); colon != npos) {
      slot = slot_for(bare(piece.substr(0, colon)), *found);
      if (slot != nullptr && !slot->empty()) slot = nullptr;
      value = piece.data() + colon + 1;
    }
    if (slot != nullptr) *slot = bare({value, piece.data() + piece.size()});
  }
  return found;
}

std::string escape_attribute(std::string_view text) {
  std::string value;
  for (const char letter : valid_utf8(text)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte <= ' ' || std::string_view("%,:;{}\"\\").find(letter) != npos) {
      value += fmt::format("%{:02X}", byte);
    } else {
      value += letter;
    }
  }
  return value;
}

std::string unescape_attribute(std::string_view value) {
  std::string text;
  for (std::size_t at = 0; at < value.size(); ++at) {
    const bool escape = value[at] == '%' && at + 2 < value.size();
    const auto byte = escape ? parse_digits<16>(value.substr(at + 1, 2)) : std::nullopt;
    text += byte ? static_cast<char>(*byte) : value[at];
    if (byte) at += 2;
  }
  return text;
}

}  // namespace accelscope::formats::memscope
