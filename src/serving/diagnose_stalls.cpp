// `slow-tokenizer`, `gc-pause` and `length-imbalance`: requests that were held up by other work.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "serving/diagnosis.h"

namespace accelscope::serving {
namespace {

constexpr Advice for_tokenizer{
    "send token ids, use a fast tokenizer, or tokenize in more processes",
    "--tokenizer-mode auto, --tokenizer-worker-num, --enable-dynamic-batch-tokenizer",
    "--tokenizer-mode auto, --api-server-count"};
constexpr Advice for_gc{"freeze the objects that start-up made, or collect less often",
                        "POST /freeze_gc after warm-up, or raise --gc-threshold",
                        "gc.freeze() after warm-up; VLLM_GC_DEBUG=1 shows what is collected"};
constexpr Advice for_lengths{"prefill long prompts in chunks, between the steps of the others",
                             "lower --chunked-prefill-size, with --enable-mixed-chunk",
                             "lower --max-num-batched-tokens or --long-prefill-token-threshold"};

constexpr Time least_stall = 100 * millisecond;

class SlowTokenizer final : public Detector {
 public:
  void add(const Request& request) override {
    if (!request.ttft) return;
    const Time time = request[Phase::tokenize];
    flags_.push_back(time >= 20 * millisecond && 3 * time >= *request.ttft);
    if (flags_.back())
      slow_.push_back({flags_.size() - 1, request.id, request.time.begin, time, *request.ttft,
                       request.tokens.input});
  }

  void finish(const Summary& summary, std::vector<Diagnosis>& found) override {
    const std::vector<Run> runs = find_runs(flags_, 5);
    if (runs.empty()) return;
    std::vector<double> times;
    std::vector<double> ttfts;
    std::vector<double> lengths;
    std::vector<Victim> victims;
    Window window{never, 0};
    for (const Slow& slow : slow_) {
      if (slow.number < runs.front().first || slow.number > runs.front().last) continue;
      times.push_back(static_cast<double>(slow.tokenize));
      ttfts.push_back(static_cast<double>(slow.ttft));
      if (slow.tokens) lengths.push_back(*slow.tokens);
      victims.push_back({slow.id, slow.tokenize});
      window = {std::min(window.begin, slow.arrival),
                std::max(window.end, slow.arrival + slow.ttft)};
    }
    Finding finding{
        .kind = FindingKind::slow_tokenizer,
        .severity = Severity::warning,
        .message = fmt::format("tokenizing took {} of the {} to the first token, for {}",
                               format_duration(median_of(times)), format_duration(median_of(ttfts)),
                               count_of(victims.size(), "request")),
        .help = help_for(summary, for_tokenizer),
        .count = runs.size(),
        .evidence = {amount("requests", victims.size()),
                     duration("median_tokenize", median_of(times)),
                     duration("median_ttft", median_of(ttfts))},
        .window = window,
        .requests = worst_of(victims)};
    if (!lengths.empty()) {
      finding.details.push_back(
          fmt::format("the median prompt had {:.0f} tokens", median_of(lengths)));
      finding.evidence.push_back({"median_input_tokens", median_of(lengths)});
    }
    const auto front = std::ranges::find_if(
        summary.processes, [](const Observations& seen) { return !seen.exchanges.empty(); });
    found.push_back({&*front, std::move(finding)});
  }

 private:
  struct Slow {
    std::size_t number;
    std::string_view id;
    Time arrival;
    Time tokenize;
    Time ttft;
    Count tokens;
  };

  std::vector<bool> flags_;
  std::vector<Slow> slow_;
};

class GcPauses final : public Detector {
 public:
  explicit GcPauses(const Summary& summary) {
    for (const Observations& seen : summary.processes) {
      for (const GcPause& pause : seen.gc_pauses) {
        if (pause.time.length() >= least_stall) pauses_[&seen].push_back({pause});
      }
    }
  }

  void add(const Request& request) override {
    // The first is the server's own warm-up, or finds everything cold.
    if (std::exchange(is_first_, false)) return;
    for (auto& [seen, pauses] : pauses_) {
      if (!seen->stays.empty() && seen != request.scheduler) continue;
      auto each = std::ranges::upper_bound(pauses, request.time.begin, {},
                                           [](const Felt& felt) { return felt.pause.time.end; });
      for (; each != pauses.end() && each->pause.time.begin < request.time.end; ++each) {
        const Time harm = each->pause.time.overlap(request.time);
        if (2 * harm >= least_stall) each->victims.push_back({request.id, harm});
      }
    }
  }

  void finish(const Summary& summary, std::vector<Diagnosis>& found) override {
    for (auto& [seen, pauses] : pauses_) {
      std::erase_if(pauses, [](const Felt& felt) { return felt.victims.empty(); });
      if (pauses.empty()) continue;
      Time total = 0;
      for (const Felt& felt : pauses) total += felt.pause.time.length();
      const auto& [pause, victims] = *std::ranges::max_element(
          pauses, {}, [](const Felt& felt) { return felt.pause.time.length(); });
      Finding finding{
          .kind = FindingKind::gc_pause,
          .severity = Severity::warning,
          .message = fmt::format("Python's garbage collector stopped {} for {}, with {} in flight",
                                 part_played_by(*seen), format_duration(pause.time.length()),
                                 count_of(victims.size(), "request")),
          .help = help_for(summary, for_gc),
          .count = pauses.size(),
          .evidence = {amount("requests", victims.size()),
                       duration("longest_pause", static_cast<double>(pause.time.length())),
                       duration("total_pause", static_cast<double>(total))},
          .window = Window{pause.time.begin, pause.time.end},
          .requests = worst_of(victims)};
      if (pause.generation) finding.evidence.push_back(amount("generation", *pause.generation));
      if (pauses.size() > 1)
        finding.details.push_back("such pauses took " + format_duration(total) + " in all");
      found.push_back({seen, std::move(finding)});
    }
  }

 private:
  struct Felt {
    GcPause pause;
    std::vector<Victim> victims;
  };

  static std::string_view part_played_by(const Observations& seen) {
    if (!seen.stays.empty()) return "the scheduler";
    if (!seen.exchanges.empty()) return "the front end";
    if (!seen.detokenized.empty()) return "the detokenizer";
    return seen.steps.empty() ? "a process" : "a worker";
  }

  std::map<const Observations*, std::vector<Felt>> pauses_;
  bool is_first_ = true;
};

class LengthImbalance final : public Detector {
 public:
  void add(const Request& request) override {
    if (request.scheduler == nullptr || !request.tokens.input) return;
    const std::uint32_t input = request.tokens.input.value_or(0);
    const std::uint32_t fresh = input - std::min(input, request.tokens.cached.value_or(0));
    if (request.prefilling.length() >= least_stall && fresh >= 256)
      parties_[request.scheduler].long_ones.push_back({request.prefilling, request.id, fresh});
    if (request.longest_stall.length() >= least_stall)
      parties_[request.scheduler].stalled.push_back({request.longest_stall, request.id, input});
  }

  void finish(const Summary& summary, std::vector<Diagnosis>& found) override {
    for (auto& [seen, parties] : parties_) {
      if (auto finding = judge(*seen, parties)) {
        finding->help = help_for(summary, for_lengths);
        found.push_back({seen, std::move(*finding)});
      }
    }
  }

 private:
  struct Party {
    Interval time;
    std::string_view id;
    std::uint32_t tokens;
  };

  struct Parties {
    std::vector<Party> long_ones;
    std::vector<Party> stalled;
  };

  static double usual_step(const Observations& seen) {
    std::vector<double> steps;
    for (std::size_t row = 1; row < seen.batches.size(); ++row) {
      const Batch& last = seen.batches[row - 1];
      if (last.type == BatchType::decode && seen.batches[row].continues)
        steps.push_back(static_cast<double>(
            Interval{last.forming.end, seen.batches[row].forming.end}.length()));
    }
    return median_of(std::move(steps));
  }

  /// The prompt, at least 16 times as long, whose prefill took up most of the stall.
  static const Party* cause_of(const Observations& seen, const Parties& parties,
                               const Party& victim) {
    Time collected = 0;
    auto pause = std::ranges::upper_bound(seen.gc_pauses, victim.time.begin, {},
                                          [](const GcPause& one) { return one.time.end; });
    for (; pause != seen.gc_pauses.end() && pause->time.begin < victim.time.end; ++pause)
      collected += pause->time.overlap(victim.time);
    auto each = std::ranges::lower_bound(parties.long_ones, victim.time.begin, {},
                                         [](const Party& party) { return party.time.end; });
    for (; each != parties.long_ones.end() && each->time.begin < victim.time.end; ++each) {
      if (each->tokens >= 16 * std::uint64_t{victim.tokens} &&
          2 * each->time.overlap(victim.time) >= victim.time.length() + 2 * collected) {
        return &*each;
      }
    }
    return nullptr;
  }

  static std::optional<Finding> judge(const Observations& seen, Parties& parties) {
    if (parties.long_ones.empty() || parties.stalled.empty()) return std::nullopt;
    std::ranges::stable_sort(parties.long_ones, {},
                             [](const Party& party) { return party.time.end; });
    const double step = usual_step(seen);
    std::map<const Party*, std::vector<const Party*>> victims_by_cause;
    for (const Party& victim : parties.stalled) {
      if (step == 0 || static_cast<double>(victim.time.length()) < 10 * step) continue;
      if (const Party* cause = cause_of(seen, parties, victim))
        victims_by_cause[cause].push_back(&victim);
    }
    // One long prompt is an event, not an imbalance.
    if (victims_by_cause.size() < 3) return std::nullopt;
    std::vector<Victim> causes;
    std::uint64_t stalled = 0;
    const Party* worst = nullptr;
    const Party* its_cause = nullptr;
    for (const auto& [cause, victims] : victims_by_cause) {
      causes.push_back({cause->id, cause->time.length()});
      stalled += victims.size();
      for (const Party* victim : victims) {
        if (worst != nullptr && victim->time.length() <= worst->time.length()) continue;
        worst = victim;
        its_cause = cause;
      }
    }
    return Finding{
        .kind = FindingKind::length_imbalance,
        .severity = Severity::warning,
        .message = fmt::format("long prompts stalled {} for up to {}, where a step takes {}",
                               count_of(stalled, "short request"),
                               format_duration(worst->time.length()), format_duration(step)),
        .count = causes.size(),
        .details = {fmt::format("a prompt of {} was prefilled while one of {} was being answered",
                                count_of(its_cause->tokens, "token"), format_count(worst->tokens))},
        .evidence = {amount("stalled_requests", stalled),
                     duration("longest_stall", static_cast<double>(worst->time.length())),
                     duration("median_step", step), amount("long_prompt_tokens", its_cause->tokens),
                     amount("short_prompt_tokens", worst->tokens)},
        .window = Window{worst->time.begin, worst->time.end},
        .requests = worst_of(causes)};
  }

  std::map<const Observations*, Parties> parties_;
};

}  // namespace

std::unique_ptr<Detector> detect_slow_tokenizer() { return std::make_unique<SlowTokenizer>(); }

std::unique_ptr<Detector> detect_gc_pauses(const Summary& summary) {
  return std::make_unique<GcPauses>(summary);
}

std::unique_ptr<Detector> detect_length_imbalance() { return std::make_unique<LengthImbalance>(); }

}  // namespace accelscope::serving
