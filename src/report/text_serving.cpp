#include "report/text_serving.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.h"
#include "serving/comparison.h"
#include "serving/diagnosis.h"
#include "serving/vocabulary.h"

namespace accelscope::report {
namespace {

using namespace serving;

/// Joins the parts that there are.
class Sentence {
 public:
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (!text.empty()) text += ", ";
    text += fmt::format(format, std::forward<Arguments>(arguments)...);
  }

  std::string text;
};

double percent(Time part, Time whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(std::max<Time>(whole, 1));
}

/// Those that took any time, longest first.
std::vector<std::pair<Phase, Time>> ranked(const PhaseTimes& phases) {
  std::vector<std::pair<Phase, Time>> all;
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    if (phases.at(phase) != 0) all.emplace_back(static_cast<Phase>(phase), phases.at(phase));
  }
  std::ranges::stable_sort(all, std::greater(), &std::pair<Phase, Time>::second);
  return all;
}

void write_heading(Page& page, std::string_view first) {
  page.clipped(
      {{fmt::format("  {:>10}{:>10}{:>10}{:>10}{:>10}", first, "median", "p90", "p99", "max"),
        Style::faint}});
}

void write_row(Page& page, const std::string& name, const std::optional<Distribution>& values) {
  if (!values) return;
  page.clipped({{fmt::format("  {:>10}{:>10}{:>10}{:>10}{:>10}  ", format_count(values->count),
                             format_duration(values->p50), format_duration(values->p90),
                             format_duration(values->p99), format_duration(values->max))},
                {name, Style::strong}});
}

void write_totals(Page& page, const Summary& summary, const std::string& where) {
  Sentence rest;
  for (const Status status : {Status::aborted, Status::unfinished}) {
    if (summary.count_of(status) != 0)
      rest.add("{} {}", format_count(summary.count_of(status)), name_of(status));
  }
  if (const auto rate = summary.rate_of(summary.count_of(Status::finished)))
    rest.add("{:.1f} requests/s", *rate);
  if (const auto rate = summary.rate_of(summary.output_tokens))
    rest.add("{:.0f} output tokens/s", *rate);
  page.whole({{fmt::format("{}{}{}{} in {} of work", where, summary.framework,
                           summary.framework.empty() ? "" : " had ",
                           count_of(summary.requests.size(), "request"),
                           format_duration(summary.busy_time)),
               Style::strong},
              {rest.text.empty() ? "" : ": " + rest.text}});
}

void write_phases(Page& page, const Summary& summary) {
  Time whole = 0;
  for (const Time time : summary.phases) whole += time;
  Sentence shares;
  for (const auto& [phase, time] : ranked(summary.phases)) {
    if (percent(time, whole) >= 1 && time != whole)
      shares.add("{} {:.0f}%", name_of(phase), percent(time, whole));
  }
  if (!shares.text.empty()) page.whole({{"  their time: " + shares.text}});
}

void write_scheduler(Page& page, const Summary& summary, const Scheduler& scheduler) {
  Sentence facts;
  if (const auto& size = scheduler.decode_batch_size)
    facts.add("decode batches of {:.0f} (at most {:.0f})", size->p50, size->max);
  if (scheduler.step_gap) facts.add("{} between steps", format_duration(scheduler.step_gap->p50));
  if (scheduler.queue_depth) facts.add("queue up to {:.0f}", scheduler.queue_depth->max);
  if (scheduler.kv)
    facts.add("KV up to {:.0f}% of {}", scheduler.kv->peak * 100,
              count_of(scheduler.kv->total_tokens, "token"));
  if (summary.cache_hit_rate && summary.schedulers.size() == 1)
    facts.add("{:.0f}% cache hits", *summary.cache_hit_rate * 100);
  const std::string which =
      summary.schedulers.size() == 1
          ? ""
          : fmt::format("pid {}, {}: ", summary.processes[scheduler.process].pid,
                        count_of(scheduler.requests, "request"));
  if (!facts.text.empty()) page.whole({{"  " + which + facts.text}});
}

void write_slowest(Page& page, const Summary& summary) {
  if (summary.slowest.empty()) return;
  const Request request = request_at(summary, summary.slowest.front());
  const auto phases = ranked(request.phases);
  const std::string most = phases.size() < 2
                               ? ""
                               : fmt::format(", {} of it {}", format_duration(phases[0].second),
                                             name_of(phases[0].first));
  page.whole({{fmt::format("  slowest: {}{}; see --request {}",
                           format_duration(request.time.length()), most, request.id)}});
}

std::string label_of(const StageSummary& stage) {
  return fmt::format(
      "{}{}{}{}", stage.domain, stage.domain.empty() ? "" : ": ", stage.name,
      stage.type == BatchType::unknown ? "" : fmt::format(" ({})", name_of(stage.type)));
}

void write_stages(Page& page, const Summary& summary, std::size_t rows, bool has_heading) {
  std::vector<const StageSummary*> stages;
  for (const StageSummary& stage : summary.stages) {
    if (rows == SIZE_MAX || summary.schedulers.empty() || !is_point(word_of(stage.name)))
      stages.push_back(&stage);
  }
  std::ranges::stable_sort(stages, std::greater(), [](const StageSummary* stage) {
    return stage->duration ? stage->duration->mean * static_cast<double>(stage->duration->count)
                           : -1;
  });
  if (!has_heading && !stages.empty() && stages[0]->duration) write_heading(page, "spans");
  for (const StageSummary* stage : std::span(stages).first(std::min(rows, stages.size()))) {
    write_row(page, label_of(*stage), stage->duration);
    if (stage->duration) continue;
    const std::string values =
        !stage->last_value
            ? ""
            : fmt::format(": {:g} at the end, from {:g} to {:g}", stage->last_value.value_or(0),
                          stage->min_value, stage->max_value);
    page.clipped({{fmt::format("  {:>10}  ", format_count(stage->count))},
                  {label_of(*stage), Style::strong},
                  {values}});
  }
  if (stages.size() > rows)
    page.clipped({{"  and " + count_of(stages.size() - rows, "more point")}});
}

std::string_view words_for(Reason reason) {
  constexpr std::array words{
      "for the step that was under way",   "for room in the KV cache", "for room in the batch",
      "for other prompts to be prefilled", "to be admitted",           "for the garbage collector",
      "for the scheduler to pick it up"};
  return words.at(static_cast<std::size_t>(reason));
}

void write_figures(Page& page, const Request& request) {
  Sentence tokens;
  if (request.tokens.input) tokens.add("{} in", count_of(*request.tokens.input, "token"));
  if (request.cache_hit_rate) tokens.add("{:.0f}% of them cached", *request.cache_hit_rate * 100);
  if (request.tokens.output) tokens.add("{} out", format_count(*request.tokens.output));
  if (request.kv_peak_tokens)
    tokens.add("at most {} of its own in the KV cache", format_count(*request.kv_peak_tokens));
  if (request.retractions.value_or(0) != 0)
    tokens.add("{}", count_of(request.retractions.value_or(0), "retraction"));
  Sentence times;
  if (request.e2e) times.add("end to end {}", format_duration(*request.e2e));
  if (request.ttft) times.add("TTFT {}", format_duration(*request.ttft));
  if (request.tpot) times.add("TPOT {}", format_duration(*request.tpot));
  if (request.max_itl) times.add("at most {} between chunks", format_duration(*request.max_itl));
  if (request.partial) times.add("seen only in part");
  for (const Sentence* line : {&tokens, &times}) {
    if (!line->text.empty()) page.whole({{"  " + line->text}});
  }
}

void write_request(Page& page, const Request& request, bool everything) {
  const bool has_reason = !request.finish_reason.empty() && request.finish_reason != "abort";
  page.whole({{fmt::format("request {}", request.id), Style::strong},
              {request.parent_id.empty() ? "" : fmt::format(" (for {})", request.parent_id)},
              {fmt::format(": {}{}, {}", name_of(request.status),
                           has_reason ? fmt::format(" ({})", request.finish_reason) : "",
                           window_words({request.time.begin, request.time.end}))}});
  write_figures(page, request);
  for (std::size_t phase = 0; phase < phase_names.size(); ++phase) {
    const Time time = request.phases.at(phase);
    if (time == 0) continue;
    const double share = percent(time, request.time.length());
    page.clipped(
        {{fmt::format("{:>11}{:>5.0f}%  ", format_duration(time), share)},
         {fmt::format("{:<15}", phase_names.at(phase)), Style::strong},
         {std::string(static_cast<std::size_t>(std::lround(share * 0.4)), '#'), Style::faint}});
  }
  for (const auto& [name, total] : request.spans)
    page.clipped({{fmt::format("{:>11}        in ", format_duration(total))},
                  {std::string(name), Style::strong}});
  for (const Wait& wait : request.waits) {
    page.clipped({{fmt::format("  waited {} {} ({})", format_duration(wait.time.length()),
                               words_for(wait.reason), name_of(wait.phase))}});
  }
  if (!everything) return;
  for (const Segment& segment : request.timeline) {
    page.clipped(
        {{fmt::format("  +{:>10.3f} ms{:>11}  {}",
                      static_cast<double>(segment.time.begin - request.time.begin) / millisecond,
                      format_duration(segment.time.length()), name_of(segment.phase)),
          Style::faint}});
  }
}

}  // namespace

std::string window_words(const Window& window) {
  return fmt::format("from {:.2f} s to {:.2f} s", static_cast<double>(window.begin) / second,
                     static_cast<double>(window.end) / second);
}

void write_serving(Page& page, const Report& report, std::size_t rows) {
  std::size_t servers = 0;
  for (const TraceSummary& trace : report.traces) {
    if (!trace.serving || ++servers > rows) continue;
    const Summary& summary = *trace.serving;
    page.gap();
    if (!summary.requests.empty())
      write_totals(page, summary, report.traces.size() == 1 ? "" : trace.path + ": ");
    const bool has_latencies = summary.ttft.distribution || summary.e2e.distribution;
    if (has_latencies) write_heading(page, "count");
    write_row(page, "time to first token", summary.ttft.distribution);
    write_row(page, "time per output token", summary.tpot.distribution);
    if (rows > 2) write_row(page, "between tokens", summary.itl);
    write_row(page, "end to end", summary.e2e.distribution);
    write_stages(page, summary, rows, has_latencies);
    write_phases(page, summary);
    const std::size_t shown = std::min(rows, summary.schedulers.size());
    for (const Scheduler& each : std::span(summary.schedulers).first(shown))
      write_scheduler(page, summary, each);
    if (shown < summary.schedulers.size())
      page.clipped({{"  and " + count_of(summary.schedulers.size() - shown, "more scheduler")}});
    write_slowest(page, summary);
  }
  if (servers > rows)
    page.clipped({{"and the points of " + count_of(servers - rows, "more trace")}});
}

void write_stage_changes(Page& page, const Report& report, std::size_t rows) {
  const std::vector<StageChange> changes =
      compare(report.traces[0].serving.get(), report.traces[1].serving.get());
  if (changes.empty()) return;
  page.clipped({{fmt::format("{:>11}{:>11}{:>8}", "median in A", "in B", "change"), Style::faint}});
  std::size_t stages = 0;
  for (const StageChange& change : changes) {
    if (!change.is_latency && ++stages > rows) continue;
    const auto median = [](const std::optional<Distribution>& values) {
      return values ? format_duration(values->p50) : "-";
    };
    const bool has_ratio = change.before && change.after && change.before->p50 > 0;
    const std::string ratio =
        has_ratio ? fmt::format("{:+.0f}%", 100 * (change.after->p50 / change.before->p50 - 1))
                  : "";
    page.clipped(
        {{fmt::format("{:>11}{:>11}{:>8}  ", median(change.before), median(change.after), ratio)},
         {fmt::format("{:<9}", name_of(change.verdict)),
          change.verdict == StageChange::Verdict::slower ? Style::warning : Style::faint},
         {change.label(), Style::strong}});
  }
  if (stages > rows)
    page.clipped(
        {{fmt::format("{:32}and {}", "", count_of(stages - rows, "more stage")), Style::faint}});
}

std::string to_request_text(const Report& report, const TextOptions& options) {
  constexpr std::size_t most = 8;
  Page page(options.columns, options.colour);
  std::size_t count = 0;
  for (const TraceSummary& trace : report.traces) {
    if (!trace.serving) continue;
    for (const std::size_t row : find_requests(*trace.serving, report.requests.id.value_or(""))) {
      if (++count > most && !options.everything) continue;
      page.gap();
      write_request(page, request_at(*trace.serving, row, Timeline{options.everything}),
                    options.everything);
    }
  }
  if (count > most && !options.everything)
    page.whole({{"and " + count_of(count - most, "more request") + "; --all shows them"}});
  if (!report.is_complete())
    page.whole({{"incomplete trace", Style::error}, {": the whole report says what was lost"}});
  return page.text();
}

}  // namespace accelscope::report
