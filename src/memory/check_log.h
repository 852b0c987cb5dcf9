#pragma once

#include <map>
#include <span>
#include <vector>

#include "trace/event.h"

namespace accelscope::memory {

class CheckReader;

/// The checkers' events, in a size that follows the causes that they found and not the launches.
class CheckLog {
 public:
  void apply(std::span<const trace::Event> events);

  /// Tells `reader` all that the events would have, but for the list of launches.
  void replay(CheckReader& reader) const;

 private:
  friend struct Carrier;

  /// A kernel, and the value of a `check_total`.
  using Outcome = std::pair<StringId, std::uint64_t>;

  struct Launches {
    std::uint64_t first = 0;  ///< The number of the first.
    std::uint64_t count = 0;
  };

  void add(const trace::Event& event);

  std::vector<trace::Event> descriptions_;
  std::map<std::uint64_t, std::uint64_t> counts_;  ///< By cause.
  std::map<std::uint64_t, trace::Event> open_;     ///< By launch.
  std::map<Outcome, Launches> ended_;
};

}  // namespace accelscope::memory
