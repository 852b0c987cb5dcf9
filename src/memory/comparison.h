#pragma once

// How one trace, or one of its steps, differs from another.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "memory/counterparts.h"

namespace accelscope::memory {

/// A figure on both sides. A side that lacks the thing has 0.
struct Change {
  std::uint64_t before = 0;
  std::uint64_t after = 0;

  [[nodiscard]] bool rose() const { return after > before; }
  [[nodiscard]] std::uint64_t size() const { return rose() ? after - before : before - after; }
};

/// Of a role or an operator.
struct NamedChange {
  std::string name;
  Change live;
  Change peak;
};

struct SiteChange {
  SiteKind kind = SiteKind::line;
  /// Of the operator whose bytes changed most.
  std::optional<Origin> before;
  std::optional<Origin> after;
  Change live;
  Change peak;
  Change blocks;
  Holder holder;
};

/// Allocations by one operator on one line that differ in the same way.
struct Edit {
  enum class Kind : std::uint8_t { added, removed, resized };

  Kind kind{};
  std::string operator_name;
  std::optional<Frame> where;
  std::uint64_t count = 0;
  Change bytes;
  // Of the first.
  Change position;      ///< How many allocations come before it.
  std::string follows;  ///< The operator just before it, on its own side.
};

struct SequenceChange {
  Change length;
  std::uint64_t aligned = 0;
  bool truncated = false;
  std::vector<Edit> edits;  ///< Largest change first.
};

/// Its lists have only what changed, largest change first.
struct PoolChange {
  std::string name;
  std::int32_t device = 0;
  Counterparts process;  ///< Among the processes of the report. Unset where it lacks this pool.
  std::int32_t pid = 0;  ///< Like `device`, of the second side if that has the pool.
  bool python = false;
  Change peak;
  Change live;
  std::vector<SiteChange> sites;
  std::vector<NamedChange> roles;
  std::vector<NamedChange> operators;
  SequenceChange sequence;
};

/// How many things each side has, and how many pairs they make.
struct Overlap {
  Change count;
  std::uint64_t matched = 0;

  [[nodiscard]] bool is_slight() const { return 4 * matched < count.before + count.after; }
};

struct Comparison {
  Overlap processes;
  Overlap sites;                  ///< Only those with a frame or an operator to go by.
  std::vector<PoolChange> pools;  ///< Largest change first.
};

Comparison compare(std::span<const ProfiledProcess> before, std::span<const ProfiledProcess> after);

}  // namespace accelscope::memory
