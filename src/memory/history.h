#pragma once

// One process's memory over time, in a size that does not follow the length of the trace. Like a
// summary, it refers to no catalog.

#include <cstdint>
#include <string>
#include <vector>

#include "base/finding.h"
#include "base/role.h"

namespace accelscope::memory {

/// A state that a pool really was in. Nothing is averaged, so its sites add up to its bytes.
struct Instant {
  /// How one site differs from the instant before.
  struct Change {
    std::uint32_t site = 0;
    std::int64_t bytes = 0;
    std::int64_t blocks = 0;
  };

  std::uint64_t event = 0;  ///< The number of the event that began it.
  std::uint64_t time = 0;
  std::uint64_t duration = 0;  ///< Until the pool next changed, which may be before the next one.
  std::uint64_t bytes = 0;
  std::uint64_t reserved = 0;
  bool is_peak = false;
  bool is_end = false;
  bool is_failure = false;
  std::vector<Change> changes;  ///< A site may have several, until `sum_changes`.

  /// Whether it stays even if it is not the highest in its slice of time.
  [[nodiscard]] bool outlasts(std::uint64_t slice) const {
    return is_peak || is_end || is_failure || duration >= slice;
  }

  /// Takes amortised constant time, and room that follows the number of sites.
  void add(const Change& change);
  void sum_changes();
};

/// Widens the slices of time, from `slice`, until the highest instant of each and those that
/// outlast one are few enough, or until there is one slice. Returns their width.
std::uint64_t thin_out(std::vector<Instant>& instants, std::size_t most_instants,
                       std::size_t most_changes, std::uint64_t slice = 1);

/// Where a pool's blocks lay in what it had reserved.
struct SegmentMap {
  enum class Moment : std::uint8_t { failure, peak, end };

  /// One block, or neighbours that are too small to tell apart.
  struct Piece {
    std::uint64_t offset = 0;
    std::uint64_t extent = 0;
    std::uint64_t bytes = 0;
    std::uint64_t blocks = 0;
    std::uint32_t line = 0;  ///< A place: that of its largest block.
  };

  struct Segment {
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    std::uint64_t free_bytes = 0;
    std::uint64_t largest_gap = 0;
    std::vector<Piece> pieces;
  };

  Moment moment = Moment::peak;
  std::uint64_t time = 0;
  std::uint64_t reserved = 0;
  // Of all segments.
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t free_bytes = 0;
  std::uint64_t largest_gap = 0;
  std::vector<Segment> segments;  ///< Those with the most free bytes, in that order.
};

struct PoolHistory {
  struct Site {
    std::uint32_t node = 0;
    std::uint32_t line = 0;  ///< The place of the user's line, or else of the library's.
    Role role = Role::other;
  };

  std::string name;
  std::int32_t device = 0;
  std::vector<Site> sites;
  std::vector<Instant> instants;
  std::vector<SegmentMap> maps;
};

struct History {
  struct Place {
    enum class Kind : std::uint8_t { unknown, own, library, operation, module, remainder };

    Kind kind = Kind::unknown;
    Frame frame;
  };

  /// A stack: a place on top of an earlier node. Node 0 is the empty one.
  struct Node {
    std::uint32_t parent = 0;
    std::uint32_t place = 0;
  };

  struct StepEnd {
    std::uint64_t step = 0;
    std::uint64_t time = 0;
  };

  std::vector<Place> places;  ///< Place 0 is unknown.
  std::vector<Node> nodes;
  std::vector<PoolHistory> pools;
  std::vector<StepEnd> steps;  ///< Of many, every second, fourth and so on.
};

}  // namespace accelscope::memory
