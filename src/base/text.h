#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace accelscope {

/// "512 B", "1.5 MiB".
std::string format_bytes(std::uint64_t bytes);

/// "1,234,567".
std::string format_count(std::uint64_t count);

/// "1 block", "2,000 blocks".
std::string count_of(std::uint64_t count, std::string_view noun);

/// `text` with every byte that is not valid UTF-8 written as `\xNN`.
std::string valid_utf8(std::string_view text);

/// Like `valid_utf8`, and also escapes whatever a terminal would obey instead of show.
std::string printable(std::string_view text);

/// The number of characters in valid UTF-8.
std::size_t character_count(std::string_view text);

/// Valid UTF-8 cut to `width` characters, ending in "..." if anything was cut.
std::string shorten(std::string_view text, std::size_t width);

/// Whether `path` is `directory` or lies below it.
bool is_under(std::string_view path, std::string_view directory);

std::string_view base_name(std::string_view path);

}  // namespace accelscope
