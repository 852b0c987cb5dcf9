#include "memory/steps.h"

#include <algorithm>

namespace accelscope::memory {

using trace::EventKind;
using trace::StepSource;

Steps::Change Steps::add(const trace::Event& event) {
  Change change;
  if (event.kind == EventKind::range_begin) {
    if (open_ && !open_->range && open_->thread == event.thread) open_->range = event.address;
  } else if (event.kind == EventKind::range_end) {
    change.ended = open_ && open_->range == event.address;
    if (change.ended) open_.reset();
  } else if (event.value <= static_cast<std::uint64_t>(source_.value_or(StepSource::optimizer))) {
    const auto source = static_cast<StepSource>(event.value);
    change.restarted = source_ && source != source_;
    if (change.restarted) *this = {};
    source_ = source;
    if (source == StepSource::range) {
      change.ended = open_.has_value();
      open_ = {event.thread};
    } else {
      change.ended = source == StepSource::api || add_optimizer_step(event.stack);
    }
  }
  if (change.ended) ++completed_;
  return change;
}

/// A loop with two optimizers takes one step. But a call that comes twice before the leading one
/// comes again belongs to a new loop, whose first step it then makes up for.
bool Steps::add_optimizer_step(StackId stack) {
  constexpr std::size_t most_optimizers = 65'536;  // There may be one for each parameter.
  if (completed_ != 0 && stack != leading_optimizer_) {
    const auto place = std::ranges::lower_bound(other_optimizers_, stack);
    const bool repeated = place != other_optimizers_.end() && *place == stack;
    if (!repeated && other_optimizers_.size() < most_optimizers) {
      other_optimizers_.insert(place, stack);
      return false;
    }
    ++completed_;
  }
  leading_optimizer_ = stack;
  other_optimizers_.clear();
  return true;
}

}  // namespace accelscope::memory
