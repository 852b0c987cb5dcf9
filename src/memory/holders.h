#pragma once

#include <map>
#include <span>
#include <unordered_set>

#include "base/finding.h"
#include "memory/pool_ledger.h"
#include "trace/catalog.h"

namespace accelscope::memory {

/// Joins what searches of the Python heap found with one pool's blocks, by site.
class Holders {
 public:
  /// Paths come shortest first, so a block's first one stands.
  void add(const PlacedBlock& block, StringId path);
  void end_search(const PoolLedger& ledger, trace::SearchReason reason, trace::SearchEnd end);

  /// From the search that found most of the stacks' blocks, if it found `least_blocks` of them.
  [[nodiscard]] Holder of_most(std::span<const StackId> stacks, std::uint64_t least_blocks,
                               const trace::Catalog& catalog) const;

  /// From the last search that was requested or that followed a failed allocation.
  [[nodiscard]] Holder at_last_snapshot(std::span<const StackId> stacks,
                                        const trace::Catalog& catalog) const;

 private:
  friend struct Carrier;

  struct Verdict {
    StringId path = StringId::none;  ///< None if nothing leads there.
    Usage usage;
  };

  using Verdicts = std::map<StackId, Verdict>;

  static Holder weigh(const Verdicts& verdicts, std::span<const StackId> stacks,
                      std::uint64_t least_blocks, const trace::Catalog& catalog);

  // Of the search that is under way.
  std::unordered_set<Address> seen_;
  std::map<std::pair<std::uint32_t, StringId>, Usage> found_;

  Verdicts largest_;
  Verdicts snapshot_;
};

}  // namespace accelscope::memory
