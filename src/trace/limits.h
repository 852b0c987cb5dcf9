#pragma once

// Bounds on what a file may ask of its reader. docs/limits.md lists them, with those of each
// format.

#include <cstddef>

namespace accelscope::trace {

/// A column larger than this may be only `most_expansion` times as long as its frame. zstd alone
/// would let a file of 64 KiB ask for 2 GiB.
inline constexpr std::size_t small_column_bytes = std::size_t{4} << 20U;
inline constexpr std::size_t most_expansion = 256;

/// With inlined calls. A recorded stack cannot reach it: that has at most 1,024 native frames, each
/// with `most_inlined_calls`, and fewer than a thousand others.
inline constexpr std::size_t most_stack_frames = 65536;
inline constexpr std::size_t most_inlined_calls = 62;

}  // namespace accelscope::trace
