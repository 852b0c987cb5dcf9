#include "serving/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "base/text.h"
#include "serving/diagnosis.h"

namespace accelscope::serving {
namespace {

using Verdict = StageChange::Verdict;

constexpr std::size_t blocks = 8;
constexpr std::size_t least_values = 2 * blocks;
/// Student's t for 7 degrees of freedom, at 0.1% on both sides: a report has dozens of stages.
constexpr double critical_t = 5.4;
/// Two runs of one server differ by this much in ways that neither shows within itself.
constexpr double least_change = 0.15;

struct Estimate {
  double mean = 0;
  double variance = 0;  ///< Of the mean.
};

/// Steps that follow each other are alike, so they are no independent measurements. The medians of
/// long blocks nearly are. The estimate is of their logarithm.
Estimate estimate(std::span<const double> sample) {
  std::array<double, blocks> medians{};
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t first = sample.size() * block / blocks;
    const auto values = sample.subspan(first, sample.size() * (block + 1) / blocks - first);
    medians.at(block) = std::log(std::max(1.0, median_of({values.begin(), values.end()})));
  }
  Estimate result{.mean = std::accumulate(medians.begin(), medians.end(), 0.0) / blocks};
  for (const double median : medians)
    result.variance += (median - result.mean) * (median - result.mean) / (blocks * (blocks - 1));
  return result;
}

void judge(StageChange& change, std::span<const double> before, std::span<const double> after) {
  if (!change.before || !change.after) {
    change.verdict = change.after ? Verdict::added : Verdict::removed;
    return;
  }
  change.verdict = Verdict::too_few;
  if (std::min(before.size(), after.size()) < least_values) return;
  const Estimate first = estimate(before);
  const Estimate later = estimate(after);
  const double margin =
      std::max(critical_t * std::sqrt(first.variance + later.variance), std::log1p(least_change));
  change.noise = std::expm1(margin);
  const double of_blocks = later.mean - first.mean;
  const double of_medians =
      std::log(std::max(1.0, change.after->p50) / std::max(1.0, change.before->p50));
  change.verdict = Verdict::noise;
  if (std::min(of_blocks, of_medians) > margin) change.verdict = Verdict::slower;
  if (std::max(of_blocks, of_medians) < -margin) change.verdict = Verdict::faster;
}

bool is_real(const StageChange& change) { return change.verdict <= Verdict::faster; }

}  // namespace

std::string StageChange::label() const {
  return type == BatchType::unknown ? name : fmt::format("{} ({})", name, name_of(type));
}

std::vector<StageChange> compare(const Summary* first_run, const Summary* second_run) {
  if (first_run == nullptr || second_run == nullptr) return {};
  const Summary& before = *first_run;
  const Summary& after = *second_run;
  std::vector<StageChange> changes;
  for (const auto& [name, metric] :
       {std::pair("ttft", &Summary::ttft), std::pair("tpot", &Summary::tpot),
        std::pair("e2e", &Summary::e2e)}) {
    const auto& [first, later] = std::tie(before.*metric, after.*metric);
    if (!first.distribution && !later.distribution) continue;
    changes.push_back({.name = name,
                       .is_latency = true,
                       .before = first.distribution,
                       .after = later.distribution,
                       .weight = 1});
    judge(changes.back(), first.sample, later.sample);
  }

  const StageSummary absent;
  std::map<std::tuple<std::string, BatchType, std::string>, std::array<const StageSummary*, 2>>
      stages;
  for (const Summary* summary : {&before, &after}) {
    for (const StageSummary& stage : summary->stages) {
      if (!stage.duration) continue;
      const auto entry =
          stages.try_emplace({stage.name, stage.type, stage.domain}, std::array{&absent, &absent})
              .first;
      entry->second.at(summary == &before ? 0 : 1) = &stage;
    }
  }
  const auto busy = static_cast<double>(std::max(before.busy_time, after.busy_time));
  for (const auto& [key, sides] : stages) {
    StageChange change{.name = std::get<0>(key),
                       .type = std::get<1>(key),
                       .before = sides[0]->duration,
                       .after = sides[1]->duration};
    judge(change, sides[0]->sample, sides[1]->sample);
    const Distribution now = change.after.value_or(Distribution{});
    const double added = std::abs(now.p50 - change.before.value_or(Distribution{}).p50) *
                         static_cast<double>(now.count);
    change.weight = busy == 0 ? 1 : added / busy;
    changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(), [](const StageChange& change) {
    return std::tuple(change.is_latency, change.is_latency || is_real(change), change.weight);
  });
  return changes;
}

std::vector<Finding> find_regressions(const std::vector<StageChange>& changes) {
  std::vector<Finding> findings;
  for (const StageChange& change : changes) {
    if (!is_real(change) || change.weight < 0.02 || !change.before || !change.after) continue;
    const bool worse = change.verdict == Verdict::slower;
    const double ratio = std::max(1.0, change.after->p50) / std::max(1.0, change.before->p50);
    std::string help = "if that is intended, make the second trace the baseline";
    if (worse) {
      help = change.is_latency
                 ? "the stages that changed with it say where"
                 : "if the batches were of the same sizes, look at what changed in that stage";
    }
    findings.push_back(
        {.kind = worse ? FindingKind::regression : FindingKind::improvement,
         .severity = worse ? Severity::warning : Severity::note,
         .message = fmt::format("the median {} {} from {} to {} ({:+.0f}%)", change.label(),
                                worse ? "rose" : "fell", format_duration(change.before->p50),
                                format_duration(change.after->p50), (ratio - 1) * 100),
         .help = std::move(help),
         .count = 1,
         .details = {fmt::format(
             "in {} and {}; noise would explain {:.0f}%", format_count(change.before->count),
             count_of(change.after->count, change.is_latency ? "request" : "span"),
             change.noise.value_or(0) * 100)},
         .evidence = {{"stage", change.name},
                      duration("before", change.before->p50),
                      duration("after", change.after->p50),
                      {"noise", change.noise.value_or(0)}}});
  }
  return findings;
}

std::string compare_loads(const Summary& before, const Summary& after) {
  const auto per_request = [](const Summary& summary, std::optional<std::uint64_t> tokens) {
    return static_cast<double>(tokens.value_or(0)) /
           static_cast<double>(std::max<std::size_t>(summary.requests.size(), 1));
  };
  const auto batch_size = [](const Summary& summary) {
    return summary.schedulers.empty()
               ? 0
               : summary.schedulers[0].decode_batch_size.value_or(Distribution{}).mean;
  };
  std::string differences;
  const auto add = [&](std::string_view what, double first, double later) {
    if (std::max(first, later) <= 1.25 * std::min(first, later)) return;
    differences += fmt::format("{}{:.1f} {} against {:.1f}", differences.empty() ? "" : ", ", later,
                               what, first);
  };
  add("prompt tokens", per_request(before, before.input_tokens),
      per_request(after, after.input_tokens));
  add("output tokens", per_request(before, before.output_tokens),
      per_request(after, after.output_tokens));
  add("requests in a decode batch", batch_size(before), batch_size(after));
  return differences.empty()
             ? ""
             : "its load differs, which changes times too: on average " + differences;
}

}  // namespace accelscope::serving
