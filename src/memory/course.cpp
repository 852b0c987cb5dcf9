#include "memory/course.h"

#include <utility>

namespace accelscope::memory {

void Course::take_period(PoolLedger& ledger) {
  const Period& period = ledger.end_period();
  steps_.add(period.levels);
  windows_.add(period.levels);
  open_step_.min_bytes = std::min(open_step_.min_bytes, period.low_bytes);
  open_step_.max_bytes = std::max(open_step_.max_bytes, period.high_bytes);
}

void Course::end_window(PoolLedger& ledger, std::uint64_t time) {
  take_period(ledger);
  windows_.close(ledger.now().allocations, time);
  next_window_ = ledger.now().allocations + window_ * windows_.stride();
}

void Course::restart_windows(PoolLedger& ledger) {
  take_period(ledger);
  windows_.clear();
  next_window_ = ledger.now().allocations + window_;
}

void Course::end_step(PoolLedger& ledger, std::uint64_t step, const StepSelection& selection,
                      std::uint64_t time) {
  // Finer windows would only be thrown away again by the next step.
  const std::uint64_t allocations = ledger.now().allocations;
  window_ = std::max<std::uint64_t>(
      (allocations - std::exchange(allocations_before_step_, allocations)) / 2, 1);
  restart_windows(ledger);

  const std::uint64_t bytes = ledger.now().live.bytes;
  if (selection.includes(step)) add_row({step, open_step_.min_bytes, open_step_.max_bytes, bytes});
  open_step_ = {.min_bytes = bytes, .max_bytes = bytes};
  if (step < selection.first()) {
    steps_.clear();
  } else if (step <= selection.last() && ++steps_in_sample_ >= steps_.stride()) {
    steps_in_sample_ = 0;
    steps_.close(step, time);
  }
}

void Course::add_row(const StepUsage& row) {
  if (rows_.size() < max_rows) rows_.push_back(row);
  if (row.step == 1) return;
  if (!steadiest_ || row.fluctuation() < steadiest_->fluctuation()) steadiest_ = row;
  if (!widest_ || row.fluctuation() > widest_->fluctuation()) widest_ = row;
}

void Course::forget_steps() {
  steps_.clear();
  steps_in_sample_ = 0;
  rows_.clear();
  steadiest_ = widest_ = std::nullopt;
}

}  // namespace accelscope::memory
