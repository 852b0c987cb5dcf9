#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <deque>
#include <optional>
#include <tuple>
#include <vector>

#include "memory/address_map.h"
#include "memory/history.h"
#include "memory/pool.h"
#include "memory/segment_log.h"

namespace accelscope::memory {

/// Keeps a few thousand of one pool's states, with what each was made of.
///
/// A block is entered in the instants only when it leaves. By then its role is known, and so is
/// whether any instant saw it: most blocks cost nothing more than their place in `births_`.
class PoolTrack {
 public:
  /// The event that the ledger is applying.
  struct Now {
    std::uint64_t event = 0;
    std::uint64_t time = 0;
    trace::Phase phase = trace::Phase::other;
  };

  struct Record {
    std::vector<Portion> sites;  ///< What changes refer to. Their bytes mean nothing.
    std::vector<Instant> instants;
    std::vector<Layout> layouts;
  };

  /// Both must outlast it.
  PoolTrack(const Pool& pool, const Now& now)
      : pool_(pool), now_(now), peak_bytes_(pool.ledger.peak().bytes) {}

  void enter(Address address, std::uint64_t size);
  void leave(Address address, std::uint64_t size, StackId stack);

  /// Unless it is inlined, GCC takes it for a function without effect, and drops the call.
  [[gnu::always_inline]] void prefetch(Address address) const {
    births_.prefetch(address);
    pool_.ledger.table().prefetch(address);
  }

  void note_parent_block(bool entered, Address address, std::uint64_t size);
  void note_heap(bool entered, Address address, std::uint64_t size);

  /// Ends the current state, unless this event began it. Call it before the pool's reserve changes.
  void begin_state();

  void mark_failure();

  /// Only the first call counts.
  void mark_end();

  /// Call it once, after the last event.
  Record finish();

  [[nodiscard]] const Pool& pool() const { return pool_; }

 private:
  struct Birth {
    Address address = 0;
    std::uint64_t event = 0;
  };

  [[nodiscard]] std::vector<Extent> live_blocks() const;
  void end_state();
  void keep_state();
  [[nodiscard]] bool is_in_last_slice() const;
  void enter_in_instants(const Extent& block, trace::Phase freed_in);
  [[nodiscard]] Layout layout(SegmentMap::Moment moment, std::uint64_t born_by) const;

  const Pool& pool_;
  const Now& now_;
  AddressMap<Birth> births_;
  /// Its changes take away the blocks of the last instant that have left since.
  Instant state_;
  std::vector<Instant> instants_;
  std::uint64_t slice_ = 1;
  std::uint64_t changes_since_thinning_ = 0;
  std::vector<Portion> sites_;
  boost::unordered_flat_map<std::tuple<StackId, Role, trace::Phase>, std::uint32_t> site_rows_;
  std::deque<std::uint64_t> failures_;  ///< The events of the instants that are marked as such.
  std::uint64_t peak_bytes_;            ///< A checkpoint's peak is none of the instants.
  std::uint64_t peak_event_ = 0;

  SegmentLog segments_;
  Layout gone_since_peak_;
  std::optional<Layout> at_failure_;
  std::optional<Layout> at_end_;
  std::uint64_t copied_for_failures_ = 0;
};

}  // namespace accelscope::memory
