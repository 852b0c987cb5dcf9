#pragma once

#include <optional>
#include <vector>

#include "memory/options.h"
#include "memory/series.h"

namespace accelscope::memory {

/// How one pool went from step to step; and, since the last step or without any, from window to
/// window. A window is a number of allocations, which does not care how long an import or a sleep
/// took.
class Course {
 public:
  /// Steps after this many have no row, though they may still be the steadiest or the widest.
  static constexpr std::size_t max_rows = 10'000;

  [[nodiscard]] bool is_window_due(const PoolLedger& ledger) const {
    return ledger.now().allocations >= next_window_;
  }

  void end_window(PoolLedger& ledger, std::uint64_t time);

  /// What came before is set-up, and says nothing of a loop.
  void restart_windows(PoolLedger& ledger);

  void end_step(PoolLedger& ledger, std::uint64_t step, const StepSelection& selection,
                std::uint64_t time);
  void forget_steps();

  [[nodiscard]] const Series& steps() const { return steps_; }
  [[nodiscard]] const Series& windows() const { return windows_; }
  [[nodiscard]] const std::vector<StepUsage>& rows() const { return rows_; }

  /// Those with the least and the most fluctuation. The first step, which warms up, is neither.
  [[nodiscard]] const std::optional<StepUsage>& steadiest() const { return steadiest_; }
  [[nodiscard]] const std::optional<StepUsage>& widest() const { return widest_; }

 private:
  friend struct Carrier;

  void take_period(PoolLedger& ledger);
  void add_row(const StepUsage& row);

  Series steps_;
  Series windows_;
  std::uint64_t steps_in_sample_ = 0;
  std::uint64_t window_ = 1;
  std::uint64_t next_window_ = 1;
  std::uint64_t allocations_before_step_ = 0;
  StepUsage open_step_;
  std::vector<StepUsage> rows_;
  std::optional<StepUsage> steadiest_;
  std::optional<StepUsage> widest_;
};

}  // namespace accelscope::memory
