#include "serving/summarize.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "serving/diagnosis.h"
#include "serving/matching.h"
#include "serving/schedulers.h"

namespace accelscope::serving {
namespace {

void add_stages(Summary& summary) {
  std::map<std::tuple<std::string, std::string, BatchType>, Stage> stages;
  for (Observations& seen : summary.processes) {
    for (Stage& stage : seen.stages) {
      summary.points[stage.name] += stage.count;
      Stage& all = stages[{stage.domain, stage.name, stage.type}];
      all.count += stage.count;
      all.durations.merge(std::exchange(stage.durations, {}));
      // Ranks that run the same steps are no independent witnesses, so one stands for all.
      if (stage.sample.seen > all.sample.seen) std::swap(all.sample, stage.sample);
      stage.sample = {};
      if (!stage.last_value) continue;
      all.min_value = all.last_value ? std::min(all.min_value, stage.min_value) : stage.min_value;
      all.max_value = all.last_value ? std::max(all.max_value, stage.max_value) : stage.max_value;
      all.last_value = stage.last_value;
    }
  }
  for (auto& [key, all] : stages) {
    const auto& [domain, name, type] = key;
    summary.stages.push_back({domain, name, type, all.count, all.durations.distribution(),
                              std::move(all.sample.values), all.last_value, all.min_value,
                              all.max_value});
  }
}

Metric metric_of(std::vector<double> values) {
  Sample sample;
  for (const double value : values) sample.add(value);
  return {distribution_of(std::move(values)), std::move(sample.values)};
}

/// Adds up the requests, which come in order of arrival.
class Tally {
 public:
  explicit Tally(Summary& summary) : summary_(summary) {}

  void add(const Request& request, std::uint32_t row) {
    ++summary_.statuses.at(static_cast<std::size_t>(request.status));
    const Time reached = summary_.time.exists() ? summary_.time.end : 0;
    const Interval fresh{std::max(reached, request.time.begin), request.time.end};
    const Observations& witness =
        request.scheduler != nullptr ? *request.scheduler : summary_.processes.front();
    summary_.busy_time += fresh.length() - witness.unrecorded(fresh);
    summary_.time = {std::min(summary_.time.begin, request.time.begin),
                     std::max(reached, request.time.end)};
    const auto& [input, output, cached] = request.tokens;
    if (input) summary_.input_tokens = summary_.input_tokens.value_or(0) + *input;
    if (output) summary_.output_tokens = summary_.output_tokens.value_or(0) + *output;
    if (request.cache_hit_rate && input) {
      hits_ += *request.cache_hit_rate * *input;
      looked_up_ += *input;
    }
    if (request.scheduler != nullptr) ++served[request.scheduler];
    partial += request.partial ? 1 : 0;
    if (request.ttft) ttfts_.push_back(static_cast<double>(*request.ttft));
    if (request.tpot) tpots_.push_back(*request.tpot);
    if (!request.e2e || request.status != Status::finished) return;
    e2es_.push_back(static_cast<double>(*request.e2e));
    for (std::size_t phase = 0; phase < phase_names.size(); ++phase)
      summary_.phases.at(phase) += request.phases.at(phase);
    slowest_.emplace(*request.e2e, row);
    if (slowest_.size() > 500) slowest_.erase(std::prev(slowest_.end()));
  }

  void finish() {
    summary_.ttft = metric_of(std::move(ttfts_));
    summary_.tpot = metric_of(std::move(tpots_));
    summary_.e2e = metric_of(std::move(e2es_));
    if (looked_up_ != 0) summary_.cache_hit_rate = hits_ / looked_up_;
    for (const auto& [time, row] : slowest_) summary_.slowest.push_back(row);
    Histogram gaps;
    for (const Observations& seen : summary_.processes) gaps.merge(seen.token_gaps);
    summary_.itl = gaps.distribution();
  }

  std::map<const Observations*, std::uint64_t> served;
  std::uint64_t partial = 0;

 private:
  Summary& summary_;
  std::vector<double> ttfts_;
  std::vector<double> tpots_;
  std::vector<double> e2es_;
  std::set<std::pair<Time, std::uint32_t>, std::greater<>> slowest_;
  double hits_ = 0;
  double looked_up_ = 0;
};

void note_limits(Summary& summary, std::uint64_t partial) {
  if (partial != 0) {
    summary.notes.push_back(
        fmt::format("{} seen only in part, and left out of the figures that would need the rest",
                    count_of(partial, "request") + (partial == 1 ? " was" : " were")));
  }
  const auto any_has = [&](auto table) {
    return std::ranges::any_of(summary.processes,
                               [&](const Observations& seen) { return !(seen.*table).empty(); });
  };
  if (summary.framework.empty() || summary.requests.empty()) return;
  if (!any_has(&Observations::exchanges))
    summary.notes.emplace_back(
        "no front end was recorded, so requests have no arrival and no latency");
  if (!any_has(&Observations::stays))
    summary.notes.emplace_back(
        "no scheduler was recorded, so a request's time there is its phase `other`");
}

}  // namespace

Verdict summarize(std::vector<Observations> processes) {
  Verdict verdict{.summary = {.processes = std::move(processes)}};
  Summary& summary = verdict.summary;
  for (const Observations& seen : summary.processes) {
    if (!seen.framework.empty()) summary.framework = seen.framework;
  }
  add_stages(summary);
  match_requests(summary);

  const std::array detectors{detect_waits(),          detect_gc_pauses(summary),
                             detect_slow_tokenizer(), detect_length_imbalance(),
                             detect_prefix_misses(),  detect_replica_imbalance()};
  Tally tally(summary);
  for (std::uint32_t row = 0; row < summary.requests.size(); ++row) {
    const Request request = request_at(summary, row);
    tally.add(request, row);
    for (const auto& detector : detectors) detector->add(request);
  }
  tally.finish();
  note_limits(summary, tally.partial);

  std::vector<Diagnosis> found;
  for (const auto& [seen, requests] : tally.served) {
    const auto process = static_cast<std::uint32_t>(seen - summary.processes.data());
    summary.schedulers.push_back(summarize_scheduler(summary, process, summary.time));
    summary.schedulers.back().requests = requests;
    find_kv_leaks(summary, *seen, found);
    find_scheduler_overhead(summary, *seen, found);
    find_slow_sampler(summary, *seen, found, summary.notes);
    find_late_rank(summary, *seen, found);
  }
  for (const auto& detector : detectors) detector->finish(summary, found);
  for (auto& [seen, finding] : found) {
    finding.pid = seen->pid;
    verdict.findings.emplace_back(seen->process, std::move(finding));
  }
  return verdict;
}

}  // namespace accelscope::serving
