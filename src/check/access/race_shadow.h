#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "check/access/ordering.h"
#include "check/access/page_table.h"

namespace accelscope::check::access {

/// An earlier access that is not ordered before some bytes of a run.
struct Conflict {
  std::uint64_t offset;
  std::uint64_t bytes;
  Stamp earlier;
  Operation operation;
  bool was_written;  ///< By a plain write of this launch.
};

/// The accesses of one launch to one buffer that a later one could race with.
///
/// A page is cut into cells as wide as its accesses allow: one for a copy, one for each element
/// where threads take an element each. A cell has a stamp for its last write, and a few for each
/// kind of access that may be shared, made when first needed. So memory that threads only read or
/// only write as floats costs twice its size, and six times if they share it and write it too.
///
/// When a cell has more unordered readers than stamps, it keeps those farthest apart. Under
/// barriers alone, two are enough to find a race wherever there is one.
class RaceShadow {
 public:
  static constexpr std::uint32_t page_shift = 10;
  static constexpr std::uint64_t page_bytes = 1U << page_shift;
  static constexpr std::size_t kinds = 4;
  static constexpr auto plain_read = static_cast<std::size_t>(Operation::read);
  static constexpr auto plain_write = static_cast<std::size_t>(Operation::write);

  struct Page {
    std::uint32_t cell_shift = page_shift;
    std::array<std::uint8_t, kinds> depths{};
    std::array<std::vector<Stamp>, kinds> stamps;  ///< By operation: `depth` rows of all cells.
    std::vector<Signal> released;

    [[nodiscard]] std::size_t cells() const { return page_bytes >> cell_shift; }
    [[nodiscard]] bool has_atomics() const { return (depths[2] | depths[3]) != 0; }
  };

  /// `sharers` is how many unordered reads a cell remembers.
  explicit RaceShadow(std::uint32_t sharers) : sharers_(sharers) {}

  /// Adds to `conflicts`, and remembers the run.
  void visit(Ordering& ordering, const Batch& batch, Run run, std::vector<Conflict>& conflicts);

  /// The same for a plain access to one whole cell that plainly conflicts with nothing. For any
  /// other it does nothing, and returns false.
  bool passes(const Ordering& ordering, Page& page, SiteId site, bool is_write,
              std::uint64_t within, std::uint32_t bytes, ThreadId thread);
  /// Null until it has been visited. It then stays where it is.
  Page* page_at(std::uint64_t offset) { return pages_.find(offset / page_bytes); }

  /// The run's threads acquire what was released at its addresses.
  void acquire(Ordering& ordering, const Batch& batch, Run run);
  /// Leaves `signal` there, in place of what was released before or along with it.
  void release(Ordering& ordering, const Batch& batch, Run run, Signal signal, bool replaces);

  /// No access before `time` counts any longer.
  void forget_before(std::uint64_t time) { floor_ = time; }

  [[nodiscard]] std::uint64_t memory_bytes() const { return memory_bytes_; }

 private:
  void for_each_cell(const Batch& batch, Run run, auto visit);
  void narrow_cells(Page& page, std::uint32_t shift);
  [[nodiscard]] bool has_readers_apart(const Ordering& ordering, const Page& page,
                                       std::size_t cell) const;
  void add_row(Page& page, std::size_t kind);
  void remember(const Ordering& ordering, Page& page, std::size_t kind, std::size_t cell,
                Stamp stamp);

  PageTable<Page> pages_;
  std::uint32_t sharers_;
  std::uint64_t floor_ = 1;
  std::uint64_t memory_bytes_ = 0;
};

[[gnu::always_inline]] inline void RaceShadow::remember(const Ordering& ordering, Page& page,
                                                        std::size_t kind, std::size_t cell,
                                                        Stamp stamp) {
  const std::size_t cells = page.cells();
  Stamp* nearest = nullptr;
  int least = 3;
  for (std::size_t row = 0; row < page.depths[kind]; ++row) {
    Stamp& slot = page.stamps[kind][(row * cells) + cell];
    if (kind == plain_write || slot.time() < floor_ ||
        ordering.plainly_precedes(slot, stamp.thread())) {
      slot = stamp;
      return;
    }
    if (const int distance = ordering.distance(slot, stamp.thread()); distance <= least) {
      least = distance;
      nearest = &slot;
    }
  }
  // Whatever waits for a pipe's instruction waits for the ones before it.
  if (nearest == nullptr || (least != 0 && page.depths[kind] < sharers_)) {
    add_row(page, kind);
    nearest = &page.stamps[kind][((page.depths[kind] - 1) * cells) + cell];
  }
  *nearest = stamp;
}

/// Whether the cell's readers are unordered with whoever may write it before the block's next
/// barrier. Another reader then adds nothing.
inline bool RaceShadow::has_readers_apart(const Ordering& ordering, const Page& page,
                                          std::size_t cell) const {
  if (sharers_ != 2) return false;
  const Stamp first = page.stamps[plain_read][cell];
  const Stamp second = page.stamps[plain_read][page.cells() + cell];
  return std::min(first.time(), second.time()) >= floor_ && ordering.are_apart(first, second);
}

inline bool RaceShadow::passes(const Ordering& ordering, Page& page, SiteId site, bool is_write,
                               std::uint64_t within, std::uint32_t bytes, ThreadId thread) {
  if (bytes != 1U << page.cell_shift || page.has_atomics()) return false;
  const std::size_t cell = within >> page.cell_shift;
  const auto is_past = [&](std::size_t kind, std::size_t row) {
    const Stamp earlier = page.stamps[kind][(row * page.cells()) + cell];
    return earlier.time() < floor_ || ordering.plainly_precedes(earlier, thread);
  };
  if (page.depths[plain_write] != 0 && !is_past(plain_write, 0)) return false;
  const Stamp stamp(ordering.now(), thread, site);
  if (!is_write) {
    if (page.depths[plain_read] == sharers_ && has_readers_apart(ordering, page, cell)) return true;
    remember(ordering, page, plain_read, cell, stamp);
    return true;
  }
  for (std::size_t row = 0; row < page.depths[plain_read]; ++row) {
    if (!is_past(plain_read, row)) return false;
  }
  remember(ordering, page, plain_write, cell, stamp);
  return true;
}

}  // namespace accelscope::check::access
