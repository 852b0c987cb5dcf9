// `kv-leak` and `prefix-misses`: what became of the KV cache's tokens.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "serving/diagnosis.h"
#include "serving/schedulers.h"
#include "trace/process.h"

namespace accelscope::serving {
namespace {

constexpr Advice for_leak{
    "they are lost until a restart; see whether it goes on without the prefix cache",
    "--disable-radix-cache", "--no-enable-prefix-caching"};
constexpr Advice for_eviction{
    "prefixes are evicted before they are used again, so give the cache more room",
    "raise --mem-fraction-static, or add --enable-hierarchical-cache",
    "raise --gpu-memory-utilization, or add --kv-offloading-size"};
constexpr Advice for_misses{
    "if prompts share text, put it first and send them to one replica, with the cache on",
    "no --disable-radix-cache, and try --schedule-policy lpm", "--enable-prefix-caching"};

Finding leak_of(const Summary& summary, const Observations& seen, std::uint64_t tokens,
                Interval time) {
  Finding finding{.kind = FindingKind::kv_leak,
                  .severity = Severity::error,
                  .help = help_for(summary, for_leak),
                  .pool = std::string(trace::kv_pool_name),
                  .evidence = {amount("leaked_tokens", tokens)},
                  .window = Window{time.begin, time.end}};
  if (seen.kv_token_bytes) finding.bytes = tokens * *seen.kv_token_bytes;
  if (seen.kv_total) finding.evidence.push_back(amount("kv_total_tokens", *seen.kv_total));
  return finding;
}

/// A prompt that is long enough for a hit to matter.
struct Prompt {
  Time time;
  std::string_view id;
  Time prefill;
  Time ttft;
  std::uint32_t tokens;
  double hit_rate;
};

/// Whether new and repeated prompts in random order would give such a run in one trace of 1,000.
/// Where nearly all miss, there is no order to speak of.
bool is_chance(const Run& run, std::size_t misses, std::size_t prompts) {
  const double usual = static_cast<double>(misses) / static_cast<double>(prompts);
  if (usual >= 0.9) return false;
  const auto length = static_cast<double>(run.last - run.first + 1);
  const double share = static_cast<double>(run.flagged) / length;
  // Chernoff's bound on the binomial distribution.
  const double surprise = share * std::log(share / usual) +
                          (share < 1 ? (1 - share) * std::log((1 - share) / (1 - usual)) : 0);
  return share < 0.9 || length * surprise < std::log(1000 * static_cast<double>(prompts));
}

class PrefixMisses final : public Detector {
 public:
  void add(const Request& request) override {
    if (request.scheduler == nullptr || !request.cache_hit_rate || !request.ttft ||
        request.tokens.input.value_or(0) < 256) {
      return;
    }
    prompts_[request.scheduler].push_back({request.time.begin, request.id, request[Phase::prefill],
                                           *request.ttft, request.tokens.input.value_or(0),
                                           *request.cache_hit_rate});
  }

  void finish(const Summary& summary, std::vector<Diagnosis>& found) override {
    for (const auto& [seen, prompts] : prompts_) {
      std::vector<bool> missed;
      for (const Prompt& prompt : prompts) missed.push_back(prompt.hit_rate < 0.1);
      std::vector<Run> runs = find_runs(missed, 20);
      const auto misses = static_cast<std::size_t>(std::ranges::count(missed, true));
      std::erase_if(runs, [&](const Run& run) { return is_chance(run, misses, missed.size()); });
      if (runs.empty()) continue;
      if (auto finding = judge(summary, *seen, prompts, runs))
        found.push_back({seen, std::move(*finding)});
    }
  }

 private:
  static std::optional<Finding> judge(const Summary& summary, const Observations& seen,
                                      const std::vector<Prompt>& prompts,
                                      const std::vector<Run>& runs) {
    const Run& run = runs.front();
    const Interval time{prompts[run.first].time, prompts[run.last].time + prompts[run.last].ttft};
    double tokens = 0;
    double hits = 0;
    double other_tokens = 0;
    double other_hits = 0;
    std::vector<double> prefills;
    std::vector<Victim> victims;
    for (std::size_t index = 0; index < prompts.size(); ++index) {
      const Prompt& prompt = prompts[index];
      const bool is_inside = index >= run.first && index <= run.last;
      (is_inside ? tokens : other_tokens) += prompt.tokens;
      (is_inside ? hits : other_hits) += prompt.tokens * prompt.hit_rate;
      if (!is_inside) continue;
      prefills.push_back(static_cast<double>(prompt.prefill));
      victims.push_back({prompt.id, prompt.prefill});
    }
    Time prefill = 0;
    Time work = 0;
    for (const Slice& slice : seen.slices) {
      work += slice.time.overlap(time);
      prefill += slice.work == Work::prefill ? slice.time.overlap(time) : 0;
    }
    // Prompts are never recorded, so only other requests' hits show that there was anything to
    // find.
    const bool has_fallen =
        prompts.size() - victims.size() >= 10 && other_hits >= 0.3 * other_tokens;
    if (!has_fallen && 2 * prefill < work) return std::nullopt;
    const bool is_full = seen.kv_total && std::ranges::any_of(seen.levels, [&](const Level& level) {
                           return level.time >= time.begin && level.time <= time.end &&
                                  level.free < seen.kv_total.value_or(0) / 10;
                         });

    const double median = median_of(std::move(prefills));
    Finding finding{
        .kind = FindingKind::prefix_misses,
        .severity = has_fallen ? Severity::warning : Severity::note,
        .message = fmt::format("{} found {:.0f}% of their tokens in the prefix cache",
                               count_of(victims.size(), "long prompt"), 100 * hits / tokens),
        .help = help_for(summary, has_fallen && is_full ? for_eviction : for_misses),
        .count = runs.size(),
        .details = {fmt::format("each took {} to prefill", format_duration(median))},
        .evidence = {amount("requests", victims.size()),
                     {"hit_rate", hits / tokens},
                     duration("median_prefill", median),
                     amount("cache_was_full", is_full ? 1 : 0)},
        .window = Window{time.begin, time.end},
        .requests = worst_of(victims)};
    if (has_fallen) {
      finding.details[0] +=
          fmt::format("; at other times the hit rate was {:.0f}%", 100 * other_hits / other_tokens);
      finding.evidence.push_back({"usual_hit_rate", other_hits / other_tokens});
    }
    return finding;
  }

  std::map<const Observations*, std::vector<Prompt>> prompts_;
};

}  // namespace

void find_kv_leaks(const Summary& summary, const Observations& scheduler,
                   std::vector<Diagnosis>& found) {
  std::vector<Victim> leakers;
  std::uint64_t tokens = 0;
  std::uint64_t cached = 0;
  Interval time{never, 0};
  for (const Stay& stay : scheduler.stays) {
    if (!has_leaked(scheduler, stay)) continue;
    leakers.push_back({scheduler.texts.at(stay.id), stay.kv_held});
    tokens += stay.kv_held;
    cached += stay.kv_cached;
    time = {std::min(time.begin, stay.first_seen), std::max(time.end, stay.finished)};
  }
  if (!leakers.empty()) {
    Finding finding = leak_of(summary, scheduler, tokens, time);
    finding.count = leakers.size();
    finding.message = fmt::format("{} ended and never gave back {}",
                                  leakers.size() == 1 ? fmt::format("request {}", leakers[0].id)
                                                      : count_of(leakers.size(), "request"),
                                  count_of(tokens, "KV token"));
    finding.details.push_back(fmt::format(
        "those are neither free nor cached; {} more went to the prefix cache, and can be evicted",
        format_count(cached)));
    finding.evidence.push_back(amount("cached_tokens", cached));
    finding.requests = worst_of(std::move(leakers));
    found.push_back({&scheduler, std::move(finding)});
  }

  // Tokens can also be lost inside the prefix cache, or be kept there for a session.
  const Unclaimed& unclaimed = scheduler.unclaimed;
  if (unclaimed.sightings < 3 || unclaimed.time.length() < second) return;
  Finding finding = leak_of(summary, scheduler, unclaimed.tokens, unclaimed.time);
  finding.severity = Severity::warning;
  finding.count = 1;
  finding.message = fmt::format("{} stayed neither free nor evictable while no request ran",
                                count_of(unclaimed.tokens, "KV token"));
  finding.details.emplace_back("no recorded request holds them; an open session may");
  found.push_back({&scheduler, std::move(finding)});
}

std::unique_ptr<Detector> detect_prefix_misses() { return std::make_unique<PrefixMisses>(); }

}  // namespace accelscope::serving
