#pragma once

// The small, irregular parts of a trace are CBOR maps, so a release can add a key without a new
// format version.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/process.h"
#include "trace/session.h"

namespace accelscope::trace {

/// The last chunk of a process's file.
struct Trailer {
  std::uint64_t events = 0;
  std::vector<std::string> losses;
};

/// How far `run` has packed an image that is still running.
struct Progress {
  std::uint64_t events = 0;
  std::uint64_t tick = 0;  ///< The events after it are not packed, and nearly all before it are.
  /// A stream, the number of one of its chunks, and how many events of that chunk are packed.
  std::vector<std::array<std::uint32_t, 3>> streams;
};

std::string encode(const Session& session);
std::string encode(const ProcessInfo& process);
std::string encode(const Trailer& trailer);
std::string encode(const Progress& progress);
std::string encode(const Checkpoint& checkpoint);

std::optional<Checkpoint> decode_checkpoint(std::string_view payload);

/// Defined for the first four types above. Nothing if the payload is malformed.
template <class Metadata>
std::optional<Metadata> decode(std::string_view payload);

}  // namespace accelscope::trace
