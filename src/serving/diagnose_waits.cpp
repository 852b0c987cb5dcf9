// `kv-shortage` and `queueing`: requests that the scheduler left waiting.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/text.h"
#include "serving/diagnosis.h"
#include "serving/schedulers.h"

namespace accelscope::serving {
namespace {

constexpr Advice for_kv{
    "give the KV cache more room, or run fewer requests at once",
    "raise --mem-fraction-static or --max-total-tokens, or lower --max-running-requests",
    "raise --gpu-memory-utilization or --kv-cache-memory-bytes, or lower --max-num-seqs"};
constexpr Advice for_batch_size{"allow larger batches, or add a replica",
                                "raise --max-running-requests or --dp-size",
                                "raise --max-num-seqs or --data-parallel-size"};
constexpr Advice for_token_budget{
    "let a batch take more prompt tokens, or add a replica",
    "raise --chunked-prefill-size and --max-prefill-tokens, or --dp-size",
    "raise --max-num-batched-tokens or --data-parallel-size"};
constexpr Advice for_admission{"the batches had room, so look at what admits requests",
                               "--schedule-policy, --max-loras-per-batch, grammar compilation",
                               "--scheduling-policy, --max-loras, grammar compilation"};
constexpr Advice for_unknown_cause{
    "record the server with accelscope run, which sees the limit that holds requests back",
    "until then, try --max-running-requests or --mem-fraction-static",
    "until then, try --max-num-seqs or --gpu-memory-utilization"};

struct Held {
  Interval time;
  std::string_view id;
  Time prefill = 0;
  Reason reason{};
  bool retracted = false;
};

/// Waits that are less than a second apart.
struct Episode {
  Interval time;
  std::span<const Held> waits;
  Time total = 0;
};

std::vector<Episode> episodes_of(std::vector<Held>& waits) {
  std::ranges::stable_sort(waits, {}, [](const Held& held) { return held.time.begin; });
  std::vector<Episode> episodes;
  for (const Held& held : waits) {
    if (episodes.empty() || held.time.begin > episodes.back().time.end + second)
      episodes.push_back({held.time, {&held, 0}});
    Episode& episode = episodes.back();
    episode.time.end = std::max(episode.time.end, held.time.end);
    episode.waits = {episode.waits.data(), episode.waits.size() + 1};
    episode.total += held.time.length();
  }
  std::erase_if(episodes, [](const Episode& episode) {
    return episode.waits.size() < 3 && std::ranges::none_of(episode.waits, &Held::retracted);
  });
  std::ranges::stable_sort(episodes, std::greater(), &Episode::total);
  return episodes;
}

/// What a scheduler's tables say of one episode.
struct Scene {
  std::uint64_t requests = 0;
  std::uint64_t retractions = 0;
  std::uint32_t deepest_queue = 0;
  std::uint32_t largest_batch = 0;
  std::optional<double> fullest;
  Distribution wait;
  double median_prefill = 0;
  Reason reason{};
  std::vector<Victim> victims;
};

Scene scene_of(const Observations& seen, const Episode& episode) {
  const auto within = [&](Time time) {
    return time >= episode.time.begin && time <= episode.time.end;
  };
  Scene scene;
  for (const QueueDepth& depth : seen.queue) {
    if (within(depth.time)) scene.deepest_queue = std::max(scene.deepest_queue, depth.size);
  }
  for (const Batch& batch : seen.batches) {
    if (within(batch.forming.end)) scene.largest_batch = std::max(scene.largest_batch, batch.size);
  }
  for (const Level& level : seen.levels) {
    if (seen.kv_total && within(level.time))
      scene.fullest = std::max(scene.fullest.value_or(0), kv_use(seen, level));
  }
  std::vector<double> waits;
  std::vector<double> prefills;
  std::array<Time, reason_names.size()> by_reason{};
  std::map<std::string_view, Time> by_request;
  for (const Held& held : episode.waits) {
    waits.push_back(static_cast<double>(held.time.length()));
    prefills.push_back(static_cast<double>(held.prefill));
    by_reason.at(static_cast<std::size_t>(held.reason)) += held.time.length();
    by_request[held.id] += held.time.length();
    scene.retractions += held.retracted ? 1 : 0;
  }
  for (const auto& [id, time] : by_request) scene.victims.push_back({id, time});
  scene.requests = by_request.size();
  scene.wait = distribution_of(std::move(waits)).value_or(Distribution{});
  scene.median_prefill = median_of(std::move(prefills));
  scene.reason = static_cast<Reason>(std::ranges::max_element(by_reason) - by_reason.begin());
  return scene;
}

void explain_shortage(const Summary& summary, const Observations& seen, const Scene& scene,
                      Finding& finding) {
  finding.message =
      fmt::format("the KV cache ran out, and {} waited up to {} for it",
                  count_of(scene.requests, "request"), format_duration(scene.wait.max));
  std::string detail = "running requests were sent back to the queue " +
                       (scene.retractions == 1 ? "once" : count_of(scene.retractions, "time"));
  if (scene.retractions == 0) detail = "no running request was retracted";
  if (scene.fullest && seen.kv_total) {
    detail += fmt::format("; at its fullest, {:.0f}% of {} were in use", *scene.fullest * 100,
                          count_of(*seen.kv_total, "token"));
    finding.evidence.push_back({"peak_kv_use", *scene.fullest});
    finding.evidence.push_back(amount("kv_total_tokens", *seen.kv_total));
  }
  finding.details.push_back(std::move(detail));
  finding.evidence.push_back(amount("retractions", scene.retractions));
  finding.help = help_for(summary, for_kv);
}

void explain_queueing(const Summary& summary, const Observations& seen, const Scene& scene,
                      Finding& finding) {
  finding.message = fmt::format(
      "{} queued for up to {}, where a prefill took {}", count_of(scene.requests, "request"),
      format_duration(scene.wait.max), format_duration(scene.median_prefill));
  std::string cause = "the scheduler did not admit them";
  const Advice* advice = &for_admission;
  if (scene.reason == Reason::batch_size) {
    cause = fmt::format("the batch was full at {}", count_of(scene.largest_batch, "request"));
    advice = &for_batch_size;
  } else if (scene.reason == Reason::token_budget) {
    cause = "each batch had as many prompt tokens as it may";
    advice = &for_token_budget;
  } else if (!seen.max_batch_size) {
    cause = "what held them back was not recorded";
    advice = &for_unknown_cause;
  }
  finding.details.push_back(
      fmt::format("{}; up to {} waited at once", cause, format_count(scene.deepest_queue)));
  finding.evidence.push_back({"reason", std::string(name_of(scene.reason))});
  finding.evidence.push_back(duration("median_prefill", scene.median_prefill));
  if (seen.max_batch_size)
    finding.evidence.push_back(amount("max_batch_size", *seen.max_batch_size));
  finding.help = help_for(summary, *advice);
}

class Waits final : public Detector {
 public:
  void add(const Request& request) override {
    for (const Wait& wait : request.waits) {
      const bool retracted = wait.phase == Phase::retracted && wait.reason == Reason::kv;
      const bool was_refused = wait.phase == Phase::queue && wait.reason >= Reason::kv &&
                               wait.reason <= Reason::admission;
      const Time time = wait.time.length();
      const bool matters = time >= 100 * millisecond && time >= 2 * request[Phase::prefill] &&
                           time >= request.time.length() / 5;
      if (!retracted && !(was_refused && matters)) continue;
      const bool for_memory = retracted || wait.reason == Reason::kv;
      held_[{request.scheduler, for_memory ? FindingKind::kv_shortage : FindingKind::queueing}]
          .push_back({wait.time, request.id, request[Phase::prefill], wait.reason, retracted});
    }
  }

  void finish(const Summary& summary, std::vector<Diagnosis>& found) override {
    for (auto& [key, waits] : held_) {
      const auto& [seen, kind] = key;
      const std::vector<Episode> episodes = episodes_of(waits);
      if (episodes.empty()) continue;
      Scene scene = scene_of(*seen, episodes.front());
      Finding finding{
          .kind = kind,
          .severity = Severity::warning,
          .count = episodes.size(),
          .evidence = {amount("requests", scene.requests), duration("median_wait", scene.wait.p50),
                       duration("longest_wait", scene.wait.max),
                       amount("deepest_queue", scene.deepest_queue),
                       amount("largest_batch", scene.largest_batch)},
          .window = Window{episodes.front().time.begin, episodes.front().time.end}};
      (kind == FindingKind::kv_shortage ? explain_shortage : explain_queueing)(summary, *seen,
                                                                               scene, finding);
      finding.requests = worst_of(std::move(scene.victims));
      found.push_back({seen, std::move(finding)});
    }
  }

 private:
  std::map<std::pair<const Observations*, FindingKind>, std::vector<Held>> held_;
};

}  // namespace

std::unique_ptr<Detector> detect_waits() { return std::make_unique<Waits>(); }

}  // namespace accelscope::serving
