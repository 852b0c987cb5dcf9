#pragma once

// How a note begins that tells why a process lacks some kind of finding.

#include <string_view>

namespace accelscope::memory {

inline constexpr std::string_view growth_unjudged = "too few steps to judge growth";

/// The recorder's notes begin with this too, and traces keep those as text. So it never changes.
inline constexpr std::string_view leaks_unjudged = "leaks were not searched for";

inline bool tells_of_unjudged(std::string_view note) {
  return note.starts_with(growth_unjudged) || note.starts_with(leaks_unjudged);
}

}  // namespace accelscope::memory
