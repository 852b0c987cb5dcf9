#pragma once

// Notes that cannot bear on a result. The text has them only with `--all`, and other formats
// always.

#include <string_view>

namespace accelscope::report {

/// Ends the note on a program of the system's that is known to take no part in the work.
inline constexpr std::string_view harmless_helper_words =
    "; it only looks after the system's list of libraries";

inline bool is_aside(std::string_view note) { return note.ends_with(harmless_helper_words); }

}  // namespace accelscope::report
