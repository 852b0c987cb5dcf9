#include "base/sizes.h"

#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace accelscope {

double bytes_in(std::string_view unit) {
  std::string upper(unit);
  for (char& letter : upper)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (upper.empty() || upper == "B") return 1;
  const std::size_t power = std::string_view("KMGT").find(upper[0]);
  const std::string_view rest = std::string_view(upper).substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "IB")) return 0;
  return std::pow(1024.0, static_cast<double>(power + 1));
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  double amount = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
  const double scale = bytes_in({end, text.end()});
  const bool fits = amount >= 0 && amount * scale <= 0x1p60;
  if (error != std::errc() || scale == 0 || !fits) return std::nullopt;
  return static_cast<std::uint64_t>(amount * scale);
}

}  // namespace accelscope
