// `rank-imbalance`: one replica is slower than the others, or one rank of a replica is always late.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "base/text.h"
#include "serving/diagnosis.h"
#include "serving/schedulers.h"

namespace accelscope::serving {
namespace {

constexpr Advice for_load{"route requests by the replicas' load",
                          "--load-balance-method total_tokens",
                          "let vLLM balance them, without --data-parallel-external-lb"};
constexpr Advice for_device{"check that rank's device, its clocks and the cores that it runs on",
                            "--numa-node", "--numa-bind"};

/// One replica in one window.
struct Load {
  std::vector<double> latencies;
  std::vector<Victim> victims;
  double tokens = 0;
  double work = 0;
};

/// Mann and Whitney's test: by how many standard deviations `values` rank above `others`.
double rank_excess(const std::vector<double>& values, std::vector<double> others) {
  std::ranges::sort(others);
  double wins = 0;
  for (const double value : values)
    wins += static_cast<double>(std::ranges::lower_bound(others, value) - others.begin());
  const auto pairs = static_cast<double>(values.size() * others.size());
  return (wins - pairs / 2) /
         std::sqrt(pairs * static_cast<double>(values.size() + others.size() + 1) / 12);
}

class ReplicaImbalance final : public Detector {
 public:
  void add(const Request& request) override {
    if (request.scheduler == nullptr || !request.e2e || request.status != Status::finished) return;
    const std::uint32_t input = request.tokens.input.value_or(0);
    served_.push_back({request.scheduler, request.time, request.id,
                       input - std::min(input, request.tokens.cached.value_or(0)) +
                           request.tokens.output.value_or(0)});
  }

  void finish(const Summary& summary, std::vector<Diagnosis>& found) override {
    const std::size_t replicas = summary.schedulers.size();
    if (replicas < 2) return;
    // A replica that has had no request at all is not seen, so it is not judged.
    const std::size_t windows =
        served_.size() / std::min(std::max(served_.size(), 20 * replicas), 200 * replicas);
    std::map<const Observations*, std::pair<double, Finding>> worst;
    for (std::size_t window = 0; window < windows; ++window) {
      const std::size_t first = served_.size() * window / windows;
      auto verdict =
          judge(summary,
                std::span(served_).subspan(first, served_.size() * (window + 1) / windows - first),
                windows * replicas);
      if (!verdict) continue;
      auto& [ratio, finding] = worst[verdict->seen];
      const std::uint64_t count = finding.count + 1;
      if (verdict->ratio > ratio) {
        ratio = verdict->ratio;
        finding = std::move(verdict->finding);
      }
      finding.count = count;
    }
    for (auto& [seen, verdict] : worst) found.push_back({seen, std::move(verdict.second)});
  }

 private:
  struct Served {
    const Observations* scheduler;
    Interval time;
    std::string_view id;
    std::uint32_t tokens;
  };

  struct Verdict {
    const Observations* seen;
    double ratio;
    Finding finding;
  };

  static std::optional<Verdict> judge(const Summary& summary, std::span<const Served> served,
                                      std::size_t tries) {
    std::map<const Observations*, Load> loads;
    Interval time{served.front().time.begin, 0};
    for (const Served& each : served) {
      Load& load = loads[each.scheduler];
      load.latencies.push_back(static_cast<double>(each.time.length()));
      load.victims.push_back({each.id, each.time.length()});
      load.tokens += each.tokens;
      time.end = std::max(time.end, each.time.end);
    }
    for (auto& [seen, load] : loads) {
      auto slice = std::ranges::upper_bound(seen->slices, time.begin, {},
                                            [](const Slice& each) { return each.time.end; });
      for (; slice != seen->slices.end() && slice->time.begin < time.end; ++slice)
        load.work +=
            slice->work <= Work::decode ? static_cast<double>(slice->time.overlap(time)) : 0;
    }
    const auto hottest = std::ranges::max_element(
        loads, {}, [](const auto& entry) { return median_of(entry.second.latencies); });
    const auto& [seen, hot] = *hottest;
    if (loads.size() < 2 || hot.latencies.size() < 10) return std::nullopt;
    const auto of_others = [&](auto figure) {
      std::vector<double> values;
      for (const auto& [other, load] : loads) {
        if (other != hottest->first) values.push_back(figure(load));
      }
      return median_of(std::move(values));
    };
    const double latency = median_of(hot.latencies);
    const double usual = of_others([](const Load& load) { return median_of(load.latencies); });
    const double work = of_others([](const Load& load) { return load.work; });
    const double requests =
        of_others([](const Load& load) { return static_cast<double>(load.latencies.size()); });
    const double tokens = of_others([](const Load& load) { return load.tokens; });
    if (latency < 1.5 * usual || latency < usual + 20e6 || hot.work < work) return std::nullopt;
    // Equal replicas get unequal requests. Chance may pass this in one trace of 1,000.
    std::vector<double> others;
    for (const Served& each : served) {
      if (each.scheduler != seen) others.push_back(static_cast<double>(each.time.length()));
    }
    if (rank_excess(hot.latencies, std::move(others)) <
        std::sqrt(2 * std::log(1000 * static_cast<double>(tries))))
      return std::nullopt;

    const bool has_more_requests = static_cast<double>(hot.latencies.size()) >= 1.3 * requests;
    const bool has_more_tokens = hot.tokens >= 1.3 * tokens && tokens != 0;
    std::string_view cause = has_more_tokens ? "more tokens" : "slower";
    if (has_more_requests) cause = "more requests";
    return Verdict{
        seen,
        latency / usual,
        {.kind = FindingKind::rank_imbalance,
         .severity = Severity::warning,
         .message = fmt::format("requests took {} on replica {}, and {} on the others",
                                format_duration(latency),
                                seen->replica ? std::to_string(seen->replica.value_or(0))
                                              : fmt::format("pid {}", seen->pid),
                                format_duration(usual)),
         .help = help_for(summary, cause == "slower" ? for_device : for_load),
         .details = {fmt::format(
             "it {}: {} and {:.0f} tokens, against {:.0f} and {:.0f}",
             cause == "slower" ? "is slower under no more load" : fmt::format("had {}", cause),
             count_of(hot.latencies.size(), "request"), hot.tokens, requests, tokens)},
         .evidence = {{"cause", std::string(cause)},
                      duration("median_e2e", latency),
                      duration("usual_e2e", usual),
                      amount("requests", hot.latencies.size()),
                      {"usual_requests", requests},
                      {"tokens", hot.tokens},
                      {"usual_tokens", tokens}},
         .window = Window{time.begin, time.end},
         .requests = worst_of(hot.victims)}};
  }

  std::vector<Served> served_;
};

/// The step of `rank` that shares most of `step`'s time, if that is at least half of its own.
const Step* counterpart(const Observations& rank, const Step& step) {
  auto each = std::ranges::upper_bound(rank.steps, step.time.begin, {},
                                       [](const Step& other) { return other.time.end; });
  const Step* best = nullptr;
  for (; each != rank.steps.end() && each->time.begin < step.time.end; ++each) {
    if (best == nullptr || each->time.overlap(step.time) > best->time.overlap(step.time))
      best = &*each;
  }
  const bool matches = best != nullptr && best->size == step.size &&
                       2 * best->time.overlap(step.time) >= step.time.length();
  return matches ? best : nullptr;
}

}  // namespace

std::unique_ptr<Detector> detect_replica_imbalance() {
  return std::make_unique<ReplicaImbalance>();
}

/// Tensor-parallel ranks wait for each other inside a step, so they all end it together. Only its
/// start shows who was waited for.
void find_late_rank(const Summary& summary, const Observations& scheduler,
                    std::vector<Diagnosis>& found) {
  const std::vector<const Observations*> ranks = ranks_of(summary, scheduler);
  if (ranks.size() < 2) return;
  for (const Observations* rank : ranks) {
    std::vector<bool> flags;
    std::vector<double> delays;
    for (const Step& step : rank->steps) {
      std::optional<Time> delay;
      for (const Observations* other : ranks) {
        if (other == rank) continue;
        const Step* same = counterpart(*other, step);
        delay =
            std::min(delay.value_or(never),
                     same != nullptr ? Interval{same->time.begin, step.time.begin}.length() : 0);
      }
      delays.push_back(static_cast<double>(delay.value_or(0)));
      flags.push_back(delay >= 5 * millisecond && delay >= step.time.length() / 2);
    }
    const std::vector<Run> runs = find_runs(flags, 20);
    if (runs.empty()) continue;
    const auto& [first, last, flagged] = runs.front();
    const double delay = median_of({&delays[first], &delays[last] + 1});
    found.push_back(
        {rank,
         {.kind = FindingKind::rank_imbalance,
          .severity = Severity::warning,
          .message = fmt::format("rank {} began each step {} after all the others, for {}",
                                 rank->rank.value_or(0), format_duration(delay),
                                 count_of(last - first + 1, "step")),
          .help = help_for(summary, for_device),
          .count = runs.size(),
          .evidence = {{"cause", "late"},
                       amount("steps", last - first + 1),
                       duration("median_delay", delay)},
          .window = Window{rank->steps[first].time.begin, rank->steps[last].time.end}}});
  }
}

}  // namespace accelscope::serving
