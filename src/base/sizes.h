#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace accelscope {

/// Of "", "B", "K", "kb", "MiB" and so on. 0 if it is no unit.
double bytes_in(std::string_view unit);

/// "512M", "1.5GiB". Nothing if it is no size, or over an exbibyte.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

}  // namespace accelscope
