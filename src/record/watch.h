#pragma once

// Memory that the program has asked to have watched. Each watch keeps a copy of its bytes, and
// whatever runs between two comparisons is blamed for a difference.

#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/ids.h"
#include "record/call_site.h"

namespace accelscope::record {

class Recording;

/// Set by the first watch. Everything below but `begin_watch` and `end_watch` needs it.
extern constinit std::atomic<bool> has_watched;
inline bool is_watching() { return has_watched.load(std::memory_order_relaxed); }

/// The watch's number, or 0. `flags` are the public API's.
std::uint32_t begin_watch(Address address, std::uint64_t bytes, std::string_view name,
                          std::uint32_t flags, const CallSite& site);
void end_watch(std::uint32_t number, const CallSite& site);

/// Ends the watches that start in a block, before it is freed. It never waits.
void end_watches_in(Address block, std::uint64_t bytes, const CallSite& site);

/// Bracket an outermost operator. Its name must last that long.
using TakeStack = StackId(Recording&, const CallSite&);
void begin_watched_operator(const char* name, TakeStack* take_stack, const CallSite& site);
void end_watched_operator(const CallSite& site);

/// How to get at a device's memory. None of these may disturb the program.
struct DeviceReader {
  /// Waits for the stream's work. False if that failed or must not be done.
  bool (*settle)(std::uint64_t stream);
  bool (*settle_all)();
  bool (*read)(void* to, Address from, std::uint64_t bytes, std::uint64_t stream);
};

/// Bracket a launch, a copy or a fill. The end must follow if the beginning returns true.
bool begin_watched_work(const DeviceReader& reader, std::uint64_t stream, const CallSite& site);
void end_watched_work(const DeviceReader& reader, std::uint64_t stream, StringId name,
                      const CallSite& site);

}  // namespace accelscope::record
