// `scheduler-overhead` and `slow-sampler`: steps whose time does not go to the model.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "serving/diagnosis.h"
#include "serving/schedulers.h"

namespace accelscope::serving {
namespace {

constexpr Advice for_overhead{
    "overlap scheduling with the model, and keep its policy cheap",
    "no --disable-overlap-schedule; --schedule-policy fcfs; raise --stream-interval",
    "--async-scheduling; raise --stream-interval"};
constexpr Advice for_sampler{
    "look at logits processors, penalties, logprobs and grammars, or change the back end",
    "--sampling-backend, --grammar-backend",
    "--logits-processors, --max-logprobs, --structured-outputs-config"};

constexpr Time least_time = 2 * millisecond;

/// The part of a step that is in question, and the whole.
struct Share {
  Interval time;
  Time part = 0;
  Time whole = 0;
  std::uint32_t size = 0;
};

struct Verdict {
  Finding finding;
  double part = 0;
  double whole = 0;
};

/// Its medians are those of the longest run of steps that have at least `least_share` in their
/// part.
std::optional<Verdict> judge(const std::vector<Share>& shares, double least_share,
                             std::size_t least_steps) {
  std::vector<bool> flags;
  flags.reserve(shares.size());
  for (const Share& share : shares) {
    flags.push_back(share.part >= least_time && static_cast<double>(share.part) >=
                                                    least_share * static_cast<double>(share.whole));
  }
  const std::vector<Run> runs = find_runs(flags, least_steps);
  if (runs.empty()) return std::nullopt;
  const Run& run = runs.front();
  const auto median = [&](auto member) {
    std::vector<double> values;
    for (std::size_t index = run.first; index <= run.last; ++index)
      values.push_back(static_cast<double>(shares[index].*member));
    return median_of(std::move(values));
  };
  return Verdict{{.severity = Severity::warning,
                  .count = runs.size(),
                  .evidence = {amount("steps", run.last - run.first + 1),
                               duration("median_step", median(&Share::whole)),
                               {"median_batch_size", median(&Share::size)}},
                  .window = Window{shares[run.first].time.begin, shares[run.last].time.end}},
                 median(&Share::part),
                 median(&Share::whole)};
}

std::string message_for(std::string_view what, const Verdict& verdict) {
  return fmt::format("{} took {} of each {} step, for {}", what, format_duration(verdict.part),
                     format_duration(verdict.whole),
                     count_of(static_cast<std::uint64_t>(
                                  std::get<std::int64_t>(verdict.finding.evidence[0].value)),
                              "step"));
}

}  // namespace

void find_scheduler_overhead(const Summary& summary, const Observations& scheduler,
                             std::vector<Diagnosis>& found) {
  std::vector<Share> shares;
  auto slice = scheduler.slices.begin();
  for (std::size_t row = 1; row < scheduler.batches.size(); ++row) {
    const Batch& last = scheduler.batches[row - 1];
    const Interval step{last.forming.end, scheduler.batches[row].forming.end};
    if (!scheduler.batches[row].continues || scheduler.unrecorded(step) != 0) continue;
    while (slice != scheduler.slices.end() && slice->time.end <= step.begin) ++slice;
    Time worked = 0;
    for (auto each = slice; each != scheduler.slices.end() && each->time.begin < step.end; ++each)
      worked += each->time.overlap(step);
    // If results had to be waited for after the next batch was formed, the device was never idle.
    const bool is_hidden =
        scheduler.overlaps && scheduler.on_device && 20 * last.device_wait > step.length();
    shares.push_back({step, is_hidden ? 0 : step.length() - worked, step.length(), last.size});
  }
  auto verdict = judge(shares, 0.5, 20);
  if (!verdict) return;
  Finding& finding = verdict->finding;
  finding.kind = FindingKind::scheduler_overhead;
  finding.message = message_for("scheduling", *verdict);
  finding.details.emplace_back(
      "that is the time between batches, without the model, its results and garbage collection");
  finding.evidence.push_back(duration("median_scheduling", verdict->part));
  finding.help = help_for(summary, for_overhead);
  found.push_back({&scheduler, std::move(finding)});
}

void find_slow_sampler(const Summary& summary, const Observations& scheduler,
                       std::vector<Diagnosis>& found, std::vector<std::string>& notes) {
  // With pipeline parallelism, only the last rank samples.
  const std::vector<const Observations*> ranks = ranks_of(summary, scheduler);
  const auto sampler = std::ranges::find_if(ranks, [](const Observations* rank) {
    return std::ranges::any_of(rank->steps, [](const Step& step) { return step.sample != 0; });
  });
  if (sampler == ranks.end()) return;
  const Observations& seen = **sampler;
  std::vector<Share> shares;
  for (auto step = seen.steps.begin(); step != seen.steps.end(); ++step) {
    // On a device the model is still at work when its span ends.
    const bool has_next = step + 1 != seen.steps.end() && step[1].continues;
    const Time whole =
        Interval{step->time.begin, has_next ? step[1].time.begin : step->time.end}.length();
    shares.push_back(
        {step->time, step->sample - std::min(step->sample, step->device_wait), whole, step->size});
  }
  auto verdict = judge(shares, 0.4, 10);
  if (!verdict) return;
  if (seen.on_device && !seen.sees_device) {
    notes.emplace_back(
        "sampling took much of each step, but no call to a device was recorded, so that may be the "
        "wait for the model");
    return;
  }
  Finding& finding = verdict->finding;
  finding.kind = FindingKind::slow_sampler;
  finding.message = message_for("sampling", *verdict);
  if (seen.on_device)
    finding.details.emplace_back("that leaves out its wait for the model to finish on the device");
  finding.evidence.push_back(duration("median_sampling", verdict->part));
  finding.help = help_for(summary, for_sampler);
  found.push_back({&seen, std::move(finding)});
}

}  // namespace accelscope::serving
