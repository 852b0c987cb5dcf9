#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "check/access/batch.h"
#include "check/access/ordering.h"
#include "check/access/race_shadow.h"
#include "check/access/view.h"
#include "check/access/violation.h"

namespace accelscope::check::access {

struct CheckerOptions {
  /// Without it, an access that would do damage is still dropped, but not reported.
  bool memcheck = true;
  bool initcheck = true;
  bool racecheck = true;
  /// How many unordered reads of one address are remembered. Pipes need one each.
  std::uint8_t sharers = 2;
};

/// Checks the accesses of one launch. An executor names its pointers' targets, tells `ordering()`
/// of blocks and synchronisation, and asks `check` before each instruction:
///
///     const TargetId out = checker.add_target(buffer);
///     checker.ordering().enter(block);
///     const auto allowed = checker.check(out, {.operation = Operation::write, ...});
///
/// An access is judged by its target alone, so one that lands in a neighbour is out of bounds.
class Checker {
 public:
  struct Target {
    Buffer* buffer = nullptr;
    std::optional<View> view;
    RaceShadow* shadow = nullptr;
  };

  explicit Checker(CheckerOptions options) : options_(options), targets_(1) {}

  /// `buffer` must outlive the checker. It may have several targets, with different views.
  TargetId add_target(Buffer& buffer, std::optional<View> view = std::nullopt);
  [[nodiscard]] const Target& target(TargetId id) const { return targets_.at(row(id)); }

  /// Shared or on-chip memory passes to the next block: unwritten, and with no past to race with.
  void renew(TargetId id);

  Ordering& ordering() { return ordering_; }

  /// Returns nothing if every active lane may go ahead, or else a flag for each lane, valid until
  /// the next call. The lanes of `TargetId::none` are wild pointers.
  std::span<const std::uint8_t> check(TargetId id, const Batch& batch);
  /// A stretch of a target that has been looked up already. It lasts as long as the checker.
  struct Spot {
    Address start = 0;
    std::uint64_t bytes = 0;
    Buffer* buffer = nullptr;
    RaceShadow* shadow = nullptr;
    RaceShadow::Page* page = nullptr;
  };

  /// One that has `address`, or an empty one if accesses there need `check`.
  [[nodiscard]] Spot spot_at(TargetId id, Address address) const {
    const Target& aim = targets_[row(id)];
    Buffer& buffer = *aim.buffer;
    if (aim.view || !buffer.writable || !buffer.readable || !buffer.holds(address, 1) ||
        buffer.base % 16 != 0)
      return {};
    if (!options_.racecheck) return {buffer.base, buffer.size, &buffer};
    const std::uint64_t offset =
        (address - buffer.base) / RaceShadow::page_bytes * RaceShadow::page_bytes;
    RaceShadow::Page* page = aim.shadow->page_at(offset);
    if (page == nullptr) return {};
    return {buffer.base + offset, std::min(RaceShadow::page_bytes, buffer.size - offset), &buffer,
            aim.shadow, page};
  }

  /// A quicker `check` for one plain access of 1, 2, 4, 8 or 16 bytes, which must be aligned to as
  /// many. If it returns false, `check` has yet to be asked.
  bool passes(const Spot& spot, SiteId site, bool is_write, Address address, std::uint32_t bytes,
              ThreadId thread) {
    const std::uint64_t within = address - spot.start;
    if (within >= spot.bytes || bytes > spot.bytes - within || (address & (bytes - 1)) != 0)
      return false;
    Buffer& buffer = *spot.buffer;
    if (buffer.freed) return false;
    if (options_.initcheck && !is_write && !buffer.written.has_all(address - buffer.base, bytes))
      return false;
    if (spot.page != nullptr &&
        !spot.shadow->passes(ordering_, *spot.page, site, is_write, within, bytes, thread))
      return false;
    if (options_.initcheck && is_write) buffer.written.mark_small(address - buffer.base, bytes);
    return true;
  }
  /// Reports the active lanes for what only the executor can see. None of them may go ahead.
  void reject(Problem problem, TargetId id, const Batch& batch);

  /// In order of discovery. Their counts go on growing.
  [[nodiscard]] const std::vector<Violation>& violations() const { return violations_; }
  /// Each lane of the last `check` that read unwritten bytes, and the index of its violation.
  [[nodiscard]] const auto& unwritten_reads() const { return unwritten_reads_; }
  [[nodiscard]] std::uint64_t shadow_bytes() const;

 private:
  /// One call of `check`.
  struct Call {
    TargetId id;
    const Target& target;
    const Batch& batch;
  };

  void check_stretch(const Call& call, std::uint32_t lane, std::uint32_t lanes);
  void drop(const Call& call, Problem problem, std::uint32_t lane);
  void check_run(const Call& call, Run run);
  void check_view(const Call& call, const View& view, Run run);
  void check_written(const Call& call, Run run);
  void check_atomic_races(const Call& call);
  void report_conflicts(const Call& call, Run run);
  [[nodiscard]] bool is_harmless(const Call& call, const Conflict& conflict,
                                 std::uint32_t lane) const;
  void report(const Call& call, Problem problem, std::uint32_t lane, std::uint64_t bytes,
              const Conflict* conflict = nullptr);

  CheckerOptions options_;
  Ordering ordering_;
  std::vector<Target> targets_;
  std::unordered_map<const Buffer*, RaceShadow> shadows_;

  std::vector<Violation> violations_;
  std::map<std::tuple<Problem, TargetId, SiteId, SiteId>, std::size_t> causes_;
  /// For each violation, the last lane that it counted, numbered through the launch.
  std::vector<std::uint64_t> counted_lanes_;
  std::uint64_t lanes_before_ = 0;

  std::vector<std::uint8_t> allowed_;
  std::vector<std::pair<std::uint32_t, std::size_t>> unwritten_reads_;
  std::vector<Conflict> conflicts_;
  std::vector<Run> atomic_runs_;
};

}  // namespace accelscope::check::access
