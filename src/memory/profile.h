#pragma once

// What a comparison needs to know of one process, beyond its summary. It refers to no catalog.

#include <cstdint>
#include <string>
#include <vector>

#include "base/finding.h"
#include "memory/usage.h"

namespace accelscope::memory {

/// All but the first gather blocks whose line says nothing, or differs between identical runs.
enum class SiteKind : std::uint8_t {
  line,
  segments,   ///< What a pool inside this one has reserved.
  arenas,     ///< Python's small objects. Whichever line finds the last arena full maps the next.
  libraries,  ///< Host blocks from an import, or with no frame of the user's.
};

/// The blocks of one site that came from one operator, or from none.
struct SitePart {
  Origin origin;  ///< Of its largest stack.
  Usage live;
  std::uint64_t peak_bytes = 0;
};

/// A line that has allocated at any time. Without a stack, an operator stands in for the line.
struct Site {
  SiteKind kind = SiteKind::line;
  std::vector<SitePart> parts;  ///< At least one.
  Usage live;
  std::uint64_t peak_bytes = 0;
  Holder holder;
};

/// One allocation by an operator.
struct Operation {
  std::uint32_t site = 0;
  std::uint32_t part = 0;
  std::uint64_t bytes = 0;
};

/// The most that are kept for one pool.
inline constexpr std::size_t most_operations = 250'000;

struct PoolProfile {
  std::string name;
  std::int32_t device = 0;
  std::vector<Site> sites;
  std::vector<Operation> operations;  ///< In the order they happened.
  bool has_more_operations = false;
};

struct Profile {
  bool python = false;
  std::vector<PoolProfile> pools;
};

}  // namespace accelscope::memory
