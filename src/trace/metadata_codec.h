#pragma once

// The small, irregular parts of a trace are CBOR maps, so a release can add a key without a new
// format version.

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

std::string encode(const Session& session);
std::string encode(const ProcessInfo& process);
std::string encode(const Trailer& trailer);

/// Defined for the three types above. Nothing if the payload is malformed.
template <class Metadata>
std::optional<Metadata> decode(std::string_view payload);

}  // namespace accelscope::trace
