#pragma once

#define XXH_INLINE_ALL
#define XXH_NO_STREAM
#include <xxhash.h>

#include <cstddef>
#include <cstdint>

namespace accelscope::trace {

/// XXH3-64 with its lowest bit set, so that zero can mean "not yet computed".
inline std::uint64_t checksum(const void* bytes, std::size_t size) {
  return XXH3_64bits(bytes, size) | 1U;
}

}  // namespace accelscope::trace
