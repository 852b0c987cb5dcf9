#pragma once

// Steps, marks and ranges, through whichever API the program announces them.

#include <cstdint>
#include <string_view>

namespace accelscope::record {

void write_step();
void write_mark(std::string_view name);

/// A number that no other range has. Its top bit is clear, and it is never 0.
std::uint64_t new_range();

/// False if nothing is being recorded.
bool begin_range(std::uint64_t range, std::string_view name);
void end_range(std::uint64_t range);

inline std::string_view text_or_empty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace accelscope::record
