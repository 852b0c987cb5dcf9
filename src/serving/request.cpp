#include "serving/request.h"

#include <algorithm>
#include <span>
#include <utility>

namespace accelscope::serving {
namespace {

using State = Stretch::State;

template <class Row>
const Row* row_at(const Summary& summary, Place place, std::vector<Row> Observations::* table) {
  return place ? &(summary.processes[place.process].*table)[place.row] : nullptr;
}

/// The slices that end after `time`.
std::span<const Slice> slices_from(const Observations& seen, Time time) {
  return {std::ranges::upper_bound(seen.slices, time, {},
                                   [](const Slice& slice) { return slice.time.end; }),
          seen.slices.end()};
}

/// The reason that held for longest. A batch that leaves requests waiting says why, and that holds
/// until the next. Before the first such, a request waits for the step that is under way.
Reason reason_for(const Observations& seen, Interval wait) {
  std::array<Time, reason_names.size()> times{};
  const auto add = [&](Reason reason, Time time) {
    times.at(static_cast<std::size_t>(reason)) += time;
  };
  auto batch = std::ranges::lower_bound(seen.batches, wait.begin, {},
                                        [](const Batch& each) { return each.forming.begin; });
  const Time first =
      batch == seen.batches.end() ? wait.end : std::min(wait.end, batch->forming.end);
  for (; batch != seen.batches.end() && batch->forming.end < wait.end; ++batch) {
    constexpr std::array reasons{Reason::step, Reason::kv, Reason::batch_size, Reason::token_budget,
                                 Reason::admission};
    const Time end = batch + 1 == seen.batches.end() ? wait.end : batch[1].forming.end;
    add(reasons.at(static_cast<std::size_t>(batch->blocker)),
        wait.overlap({batch->forming.end, end}));
  }
  Time worked = 0;
  Time collected = 0;
  for (const Slice& slice : slices_from(seen, wait.begin)) {
    if (slice.time.begin >= first) break;
    (slice.work == Work::gc ? collected : worked) += slice.time.overlap({wait.begin, first});
  }
  add(Reason::gc, collected);
  add(Reason::step, worked);
  add(Reason::unknown, Interval{wait.begin, first}.length() - worked - collected);
  return static_cast<Reason>(std::ranges::max_element(times) - times.begin());
}

/// Walks through a request's time from its start, and gives each instant to one phase. Nothing is
/// ever given twice, however the processes' points overlap.
class Divider {
 public:
  Divider(Request& request, Timeline timeline)
      : request_(request), keeps_(timeline == Timeline::with), now_(request.time.begin) {}

  void until(Time time, Phase phase) {
    if (time == never) return;
    time = std::min(time, request_.time.end);
    if (time <= now_) return;
    request_.phases.at(static_cast<std::size_t>(phase)) += time - now_;
    if (keeps_ && !request_.timeline.empty() && request_.timeline.back().phase == phase) {
      request_.timeline.back().time.end = time;
    } else if (keeps_) {
      request_.timeline.push_back({{now_, time}, phase});
    }
    now_ = time;
  }

  void wait_until(Time time, Phase phase, const Observations& scheduler) {
    const Time begin = now_;
    for (const Interval& gap : scheduler.gaps) {
      if (gap.overlap({now_, time}) == 0) continue;
      until(gap.begin, phase);
      until(std::min(gap.end, time), Phase::unrecorded);
    }
    until(time, phase);
    if (now_ == begin) return;
    request_.waits.push_back({{begin, now_}, phase, reason_for(scheduler, {begin, now_})});
  }

  void stay(const Stay& stay, const Observations& scheduler) {
    for (const Stretch& stretch : stay.stretches) {
      const Time end = std::min(stretch.time.end, stay.finished);
      run_until(std::min(stretch.time.begin, end), nullptr, scheduler);
      if (stretch.state < State::prefilling) {
        const std::size_t waits = request_.waits.size();
        wait_until(end, stretch.state == State::queued ? Phase::queue : Phase::retracted,
                   scheduler);
        if (request_.waits.size() != waits && stretch.state != State::queued)
          request_.waits.back().reason =
              stretch.state == State::retracted ? Reason::kv : Reason::admission;
        last_decoded_ = never;
      } else {
        run_until(end, &stretch, scheduler);
      }
    }
    if (stay.finished != never) run_until(stay.finished, nullptr, scheduler);
  }

 private:
  void run_until(Time end, const Stretch* own, const Observations& scheduler) {
    end = std::min(end, request_.time.end);
    if (end <= now_) return;
    for (const Slice& slice : slices_from(scheduler, now_)) {
      if (slice.time.begin >= end) break;
      until(slice.time.begin, Phase::schedule);
      const Phase phase = phase_of(slice.work, own);
      until(std::min(slice.time.end, end), phase);
      if (phase == Phase::unrecorded) last_decoded_ = never;
      if (phase == Phase::prefill && request_[Phase::retracted] == 0)
        request_.prefilling = {std::min(request_.prefilling.begin, slice.time.begin), now_};
      if (phase != Phase::decode) continue;
      const Interval stall{std::exchange(last_decoded_, now_), now_};
      if (stall.length() > request_.longest_stall.length()) request_.longest_stall = stall;
    }
    until(end, Phase::schedule);
  }

  static Phase phase_of(Work work, const Stretch* own) {
    if (work == Work::gc) return Phase::gc;
    if (work == Work::unrecorded) return Phase::unrecorded;
    if (own == nullptr || own->work != work) return Phase::other_batches;
    return own->state == State::prefilling ? Phase::prefill : Phase::decode;
  }

  Request& request_;
  bool keeps_;
  Time now_;
  Time last_decoded_ = never;
};

/// The parts of one request. Any may be null.
struct Parts {
  const Observations* front = nullptr;
  const Exchange* exchange = nullptr;
  const Observations* scheduler = nullptr;
  const Stay* stay = nullptr;
  const Detokenized* detokenized = nullptr;
};

/// When the client had all that it would get.
Time end_of(const Parts& parts) {
  const auto& [front, exchange, scheduler, stay, detokenized] = parts;
  const Time finished = stay != nullptr ? stay->finished : never;
  if (exchange == nullptr) return finished;
  // msServiceProfiler does not say which chunk is the last.
  const bool is_answered =
      finished != never && exchange->last_chunk != never && !exchange->tokens.output;
  if (exchange->ended == never && is_answered) return std::max(finished, exchange->last_chunk);
  return exchange->ended == never && stay != nullptr && stay->aborted ? finished : exchange->ended;
}

Time last_seen(const Parts& parts, Time begin) {
  const auto known = [](Time time) { return time == never ? 0 : time; };
  Time last = begin;
  if (const Exchange* exchange = parts.exchange) {
    last = std::max(
        {last, known(exchange->tokenize.end), known(exchange->sent), known(exchange->last_chunk)});
  }
  if (const Stay* stay = parts.stay) {
    const Time stretched =
        stay->stretches.empty() ? stay->first_seen : stay->stretches.back().time.end;
    last = std::max(last, stay->finished != never ? stay->finished : stretched);
  }
  return last;
}

void identify(Request& request, const Parts& parts) {
  const auto& [front, exchange, scheduler, stay, detokenized] = parts;
  if (stay != nullptr) {
    request.id = scheduler->texts.at(stay->id);
    request.finish_reason = scheduler->texts.at(stay->finish_reason);
    request.status = stay->aborted ? Status::aborted : Status::finished;
    request.tokens = stay->tokens;
    request.cache_hit_rate = stay->hit_rate;
    request.retractions = stay->retractions;
    if (stay->kv_allocated != 0) {
      request.kv_allocated_tokens = stay->kv_allocated;
      request.kv_peak_tokens = stay->kv_peak;
    }
  }
  // What the client was told counts for more than what the scheduler did.
  if (exchange != nullptr) {
    request.id = front->texts.at(exchange->id);
    request.parent_id = front->texts.at(exchange->parent);
    if (exchange->ended != never) {
      request.finish_reason = front->texts.at(exchange->finish_reason);
      request.status = exchange->aborted ? Status::aborted : Status::finished;
    }
    for (const auto count : {&Tokens::input, &Tokens::output, &Tokens::cached}) {
      if (exchange->tokens.*count) request.tokens.*count = exchange->tokens.*count;
    }
  }
  const auto& [input, output, cached] = request.tokens;
  if (cached && input && *input != 0)
    request.cache_hit_rate = std::min(1.0, static_cast<double>(*cached) / *input);
}

void time_tokens(Request& request, const Parts& parts) {
  const auto& [front, exchange, scheduler, stay, detokenized] = parts;
  const bool streams = exchange != nullptr && exchange->streams && exchange->chunks != 0;
  const Observations* witness = streams ? front : scheduler;
  const Time scheduled = stay != nullptr ? stay->first_token : never;
  const Time first = streams ? exchange->first_chunk : scheduled;
  if (streams && exchange->chunks > 1 && front->unrecorded({first, exchange->last_chunk}) == 0) {
    request.mean_itl = static_cast<double>(exchange->last_chunk - first) / (exchange->chunks - 1);
    request.max_itl = exchange->longest_gap;
  }
  if (!request.arrival || first > request.time.end || witness == nullptr ||
      request.tokens.output == 0U || witness->unrecorded({*request.arrival, first}) != 0) {
    return;
  }
  request.ttft = Interval{*request.arrival, first}.length();
  const std::uint32_t output = request.tokens.output.value_or(0);
  if (request.e2e && request.status == Status::finished && output > 1)
    request.tpot = static_cast<double>(*request.e2e - *request.ttft) / (output - 1);
}

void divide(Request& request, const Parts& parts, Timeline timeline) {
  const auto& [front, exchange, scheduler, stay, detokenized] = parts;
  Divider divider(request, timeline);
  const Time received = stay != nullptr ? stay->first_seen : never;
  if (exchange != nullptr) {
    divider.until(exchange->tokenize.begin, Phase::frontend);
    divider.until(exchange->tokenize.end, Phase::tokenize);
    // The scheduler may have it before the call that sent it has returned.
    const Time sent = std::min(exchange->sent, received);
    divider.until(sent == never && exchange->chunks == 0 ? request.time.end : sent,
                  Phase::frontend);
  }
  if (stay == nullptr) return divider.until(request.time.end, Phase::other);
  divider.wait_until(received, Phase::transfer, *scheduler);
  divider.stay(*stay, *scheduler);
  if (stay->finished != never && detokenized != nullptr &&
      detokenized->time.begin < request.time.end) {
    divider.until(detokenized->time.begin, Phase::respond);
    divider.until(detokenized->time.end, Phase::detokenize);
  }
  const bool is_cut = scheduler->unrecorded(request.time) != 0 && stay->finished == never;
  divider.until(request.time.end, is_cut ? Phase::unrecorded : Phase::respond);
}

Parts parts_of(const Summary& summary, const RequestRow& row) {
  const auto process = [&](Place place) {
    return place ? &summary.processes[place.process] : nullptr;
  };
  return {process(row.exchange), row_at(summary, row.exchange, &Observations::exchanges),
          process(row.stay), row_at(summary, row.stay, &Observations::stays),
          row_at(summary, row.detokenized, &Observations::detokenized)};
}

/// Gives the time from the first of them to the last.
Interval add_spans(Request& request, const Summary& summary, const RequestRow& row) {
  Interval all{never, 0};
  for (const Place place : std::span(summary.visits).subspan(row.first_visit, row.visit_count)) {
    const Observations& seen = summary.processes[place.process];
    const Visit& visit = seen.visits[place.row];
    request.id = seen.texts.at(visit.id);
    if (!visit.finished) request.status = Status::unfinished;
    all = {std::min(all.begin, visit.time.begin), std::max(all.end, visit.time.end)};
    const std::string_view name = seen.stages[visit.stage].name;
    const auto same = std::ranges::find(request.spans, name, &SpanTime::name);
    (same != request.spans.end() ? *same : request.spans.emplace_back(SpanTime{name})).total +=
        visit.total;
  }
  return all;
}

}  // namespace

Request request_at(const Summary& summary, std::size_t row, Timeline timeline) {
  const RequestRow& places = summary.requests[row];
  const Parts parts = parts_of(summary, places);
  Request request{.scheduler = parts.scheduler};
  const Interval visited = add_spans(request, summary, places);
  identify(request, parts);

  const bool has_only_spans = parts.exchange == nullptr && parts.stay == nullptr;
  const bool is_open = has_only_spans && request.status == Status::unfinished;
  const Time end = has_only_spans && !is_open ? visited.end : end_of(parts);
  request.time = {places.begin, end != never
                                    ? std::max(end, places.begin)
                                    : last_seen(parts, is_open ? visited.end : places.begin)};
  if (end == never) request.status = Status::unfinished;
  if (has_only_spans || (parts.exchange != nullptr && parts.exchange->arrived != never))
    request.arrival = places.begin;
  if (request.arrival && end != never) request.e2e = request.time.length();
  time_tokens(request, parts);
  divide(request, parts, timeline);
  request.partial = !request.e2e || request[Phase::unrecorded] != 0;
  return request;
}

std::vector<std::size_t> find_requests(const Summary& summary, std::string_view id) {
  std::vector<std::size_t> equal;
  std::vector<std::size_t> longer;
  for (std::size_t row = 0; row < summary.requests.size(); ++row) {
    Request request;
    add_spans(request, summary, summary.requests[row]);
    identify(request, parts_of(summary, summary.requests[row]));
    if (request.id == id || (!id.empty() && request.parent_id == id)) equal.push_back(row);
    if (!id.empty() && request.id.starts_with(id)) longer.push_back(row);
  }
  return equal.empty() ? longer : equal;
}

std::vector<Segment> coarsen(const std::vector<Segment>& timeline, std::size_t most) {
  if (timeline.size() <= most) return timeline;
  const Time grain = (timeline.back().time.end - timeline.front().time.begin) / most;
  std::vector<Segment> coarse;
  const auto put = [&](Interval time, Phase phase) {
    if (!coarse.empty() && coarse.back().phase == phase) {
      coarse.back().time.end = time.end;
    } else if (time.length() != 0) {
      coarse.push_back({time, phase});
    }
  };
  // Short segments gather until they fill a grain, which goes to the phase with most of it.
  PhaseTimes gathered{};
  Time begin = timeline.front().time.begin;
  const auto flush = [&](Time end) {
    const auto phase = static_cast<Phase>(std::ranges::max_element(gathered) - gathered.begin());
    if (end > begin) put({std::exchange(begin, end), end}, phase);
    gathered = {};
  };
  for (const Segment& segment : timeline) {
    gathered.at(static_cast<std::size_t>(segment.phase)) += segment.time.length();
    if (segment.time.end - begin >= grain) flush(segment.time.end);
  }
  flush(timeline.back().time.end);
  return coarse;
}

}  // namespace accelscope::serving
