#pragma once

#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace accelscope {

struct ResidentSize {
  std::uint64_t total = 0;
  std::uint64_t file_backed = 0;  ///< Mapped files and shared memory.

  bool operator==(const ResidentSize&) const = default;
};

/// Reads the text of /proc/PID/statm. A process that has released its memory gives nothing.
inline std::optional<ResidentSize> parse_statm(std::string_view text) {
  std::array<std::uint64_t, 3> pages{};
  const char* at = text.begin();
  for (std::uint64_t& field : pages) {
    const auto [next, error] = std::from_chars(at, text.end(), field);
    if (error != std::errc{} || next == text.end()) return std::nullopt;
    at = next + 1;
  }
  if (pages[1] == 0) return std::nullopt;
  const auto page_bytes = static_cast<std::uint64_t>(getpagesize());
  return ResidentSize{pages[1] * page_bytes, pages[2] * page_bytes};
}

}  // namespace accelscope
