#include "serving/schedulers.h"

#include <algorithm>

namespace accelscope::serving {
namespace {

constexpr std::size_t series_points = 1000;

/// Holds each value until the next.
class Stairs {
 public:
  Stairs(const Series& series, std::vector<std::optional<double>>& values)
      : series_(series), values_(values) {
    values_.resize(series_points);
  }

  void set(Time time, std::optional<double> value) {
    const Time offset = Interval{series_.begin, time}.length();
    const std::size_t bucket = std::min<std::size_t>(offset / series_.step, series_points);
    for (; held_ && bucket_ <= bucket && bucket_ < series_points; ++bucket_)
      values_[bucket_] = std::max(values_[bucket_], held_);
    bucket_ = bucket;
    held_ = value;
  }

 private:
  const Series& series_;
  std::vector<std::optional<double>>& values_;
  std::size_t bucket_ = 0;
  std::optional<double> held_;
};

Series series_of(const Observations& seen, Interval time) {
  Series series{.begin = time.begin, .step = time.length() / series_points + 1};
  Stairs queue(series, series.queue);
  for (const QueueDepth& depth : seen.queue) queue.set(depth.time, depth.size);
  queue.set(never, {});

  Stairs use(series, series.kv_use);
  for (const Level& level : seen.levels) {
    if (seen.kv_total) use.set(level.time, kv_use(seen, level));
  }
  use.set(never, {});

  Stairs size(series, series.batch_size);
  size.set(time.begin, 0);
  auto slice = seen.slices.begin();
  for (auto batch = seen.batches.begin(); batch != seen.batches.end(); ++batch) {
    size.set(batch->forming.end, batch->size);
    const bool is_last = batch + 1 == seen.batches.end();
    if (!is_last && batch[1].continues) continue;
    Time done = batch->forming.end;
    for (; slice != seen.slices.end() && (is_last || slice->time.begin < batch[1].forming.begin);
         ++slice) {
      if (slice->work <= Work::decode) done = std::max(done, slice->time.end);
    }
    size.set(done, 0);
  }
  size.set(never, {});

  for (std::size_t bucket = 0; bucket < series_points; ++bucket) {
    const Time begin = series.begin + bucket * series.step;
    if (seen.unrecorded({begin, begin + series.step}) == series.step)
      series.queue[bucket] = series.kv_use[bucket] = series.batch_size[bucket] = std::nullopt;
  }
  return series;
}

std::optional<KvUse> summarize_kv(const Observations& seen) {
  if (!seen.kv_total || seen.levels.empty()) return std::nullopt;
  KvUse kv{.total_tokens = *seen.kv_total, .cached_tokens = seen.levels.back().evictable};
  for (const Level& level : seen.levels) {
    kv.mean += kv_use(seen, level) / static_cast<double>(seen.levels.size());
    kv.peak = std::max(kv.peak, kv_use(seen, level));
  }
  for (const Stay& stay : seen.stays) kv.leaked_tokens += has_leaked(seen, stay) ? stay.kv_held : 0;
  return kv;
}

std::optional<Distribution> step_gaps(const Observations& rank) {
  std::vector<double> gaps;
  for (std::size_t row = 1; row < rank.steps.size(); ++row) {
    const Interval gap{rank.steps[row - 1].time.end, rank.steps[row].time.begin};
    if (rank.steps[row].continues && rank.unrecorded(gap) == 0)
      gaps.push_back(static_cast<double>(gap.length()));
  }
  return distribution_of(std::move(gaps));
}

}  // namespace

double kv_use(const Observations& seen, const Level& level) {
  const double total = std::max(1U, seen.kv_total.value_or(1));
  return std::clamp(1 - (level.free + level.evictable) / total, 0.0, 1.0);
}

bool has_leaked(const Observations& seen, const Stay& stay) {
  if (stay.kv_held == 0 || stay.finished == never) return false;
  // A release may lag a step or two behind the end, and may have come while nothing was recorded.
  constexpr std::ptrdiff_t lag = 3;
  const auto next = std::ranges::lower_bound(
      seen.batches, stay.finished, {}, [](const Batch& batch) { return batch.forming.begin; });
  const Time settled =
      seen.batches.end() - next > lag ? next[lag].forming.begin : stay.finished + second;
  return settled <= seen.end && seen.unrecorded({stay.first_seen, settled}) == 0;
}

std::vector<const Observations*> ranks_of(const Summary& summary, const Observations& scheduler) {
  std::vector<const Observations*> ranks;
  for (const Observations& each : summary.processes) {
    const bool serves_it =
        each.batches.empty() && each.replica.value_or(0) == scheduler.replica.value_or(0);
    if (!each.steps.empty() && (&each == &scheduler || serves_it)) ranks.push_back(&each);
  }
  std::ranges::stable_sort(ranks, {},
                           [](const Observations* each) { return each->rank.value_or(0); });
  return ranks;
}

Scheduler summarize_scheduler(const Summary& summary, std::uint32_t process, Interval time) {
  const Observations& seen = summary.processes[process];
  std::vector<double> prefills;
  std::vector<double> decodes;
  std::vector<double> depths;
  auto depth = seen.queue.begin();
  for (const Batch& batch : seen.batches) {
    (batch.type == BatchType::prefill ? prefills : decodes).push_back(batch.size);
    Count deepest = depth != seen.queue.begin() ? Count(depth[-1].size) : std::nullopt;
    for (; depth != seen.queue.end() && depth->time <= batch.forming.end; ++depth)
      deepest = std::max(deepest.value_or(0), depth->size);
    if (deepest) depths.push_back(*deepest);
  }
  const std::vector<const Observations*> ranks = ranks_of(summary, seen);
  return {.process = process,
          .retractions = seen.retractions.size(),
          .prefill_batch_size = distribution_of(std::move(prefills)),
          .decode_batch_size = distribution_of(std::move(decodes)),
          .queue_depth = distribution_of(std::move(depths)),
          .step_gap = ranks.empty() ? std::nullopt : step_gaps(*ranks.front()),
          .kv = summarize_kv(seen),
          .series = series_of(seen, time)};
}

}  // namespace accelscope::serving
