#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <optional>
#include <utility>
#include <vector>

namespace accelscope::memory {

/// When a block is not needed: before its first use, after its last, or between two.
enum class Stretch : std::uint8_t { early, late, idle };
inline constexpr std::size_t stretch_kinds = 3;

/// A pool's live bytes at numbered instants. It keeps only those that no later one has reached.
class Levels {
 public:
  void add(std::uint64_t bytes);

  /// The number that the next instant will have.
  [[nodiscard]] std::uint64_t now() const { return now_; }

  /// Nothing if there has been no instant since.
  [[nodiscard]] std::optional<std::uint64_t> highest_since(std::uint64_t instant) const;
  [[nodiscard]] std::uint64_t peak() const { return highest_since(0).value_or(0); }

 private:
  std::vector<std::pair<std::uint64_t, std::uint64_t>> unmatched_;  ///< Instant and bytes.
  std::uint64_t now_ = 0;
};

/// The exact peak that a pool would have without some blocks during their stretches of one kind.
///
/// A stretch's kind is known only at its end, when it lowers every instant since its start. So time
/// is cut into pieces at the starts of the open stretches, and a piece keeps only its highest
/// level. Ending a stretch lowers the pieces from its own onwards, and joins its own to the one
/// before. That takes constant time, and one piece for each live block.
class MendedPeak {
  struct Piece {
    /// Less the `drop` of this piece and of all before it, this is the piece's highest level.
    std::array<std::int64_t, stretch_kinds> high{};
    std::array<std::int64_t, stretch_kinds> drop{};
  };

 public:
  using Mark = std::list<Piece>::iterator;

  Mark begin_stretch(const Levels& levels);

  /// Without a kind, the block turned out to be needed.
  void end_stretch(Mark mark, std::optional<Stretch> kind, std::uint64_t bytes,
                   const Levels& levels);

  /// Needs every stretch to have ended.
  [[nodiscard]] std::uint64_t peak(Stretch kind, const Levels& levels) const;

 private:
  void catch_up(const Levels& levels);

  std::list<Piece> pieces_{1};
  std::array<std::int64_t, stretch_kinds> total_drop_{};
  std::uint64_t seen_ = 0;  ///< The first instant that is in no piece yet.
};

}  // namespace accelscope::memory
