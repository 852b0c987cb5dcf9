#pragma once

// Steps, marks and ranges, through whichever API the program announces them.

#include <cstdint>
#include <string_view>

#include "trace/event.h"

namespace accelscope::record {

void write_step(trace::StepSource source);
void write_mark(std::string_view name);

/// A number that no other range has. Its top bit is clear, and it is never 0.
std::uint64_t new_range();

/// False if nothing is being recorded.
bool begin_range(std::uint64_t range, std::string_view name);
void end_range(std::uint64_t range);

/// The thread's blocks have this label, after those that it has already, until `end_owner` is given
/// the result.
std::uint32_t begin_owner(std::string_view name);
void end_owner(std::uint32_t token);

/// "outer/inner".
std::string_view current_owner();

void write_owner(Address address, std::string_view name);

inline std::string_view text_or_empty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace accelscope::record
