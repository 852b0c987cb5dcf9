#pragma once

// Bounds on what a file may ask of its reader. docs/limits.md lists them, with those of each
// format.

#include <cstddef>

namespace accelscope::trace {

/// A column larger than this may be only `most_expansion` times as long as its frame. zstd alone
/// would let a file of 64 KiB ask for 2 GiB.
inline constexpr std::size_t small_column_bytes = std::size_t{4} << 20U;
inline constexpr std::size_t most_expansion = 256;

/// With inlined calls. The recorder keeps fewer than a thousand.
inline constexpr std::size_t most_stack_frames = 16384;

}  // namespace accelscope::trace
