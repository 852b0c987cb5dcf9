#include "serving/gatherer.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
#include <utility>

#include "serving/front_end.h"
#include "serving/scheduling.h"
#include "trace/server.h"

namespace accelscope::serving {

using trace::Event;
using trace::EventKind;
using trace::Point;

/// Sorts the points out to the parts of a server. One process may be all of them.
class Gatherer::Points {
 public:
  Points(const trace::Catalog& catalog, PoolId kv_pool, StringId cache_label)
      : blocks(kv_pool, cache_label), lexicon_(catalog, seen_.texts) {}

  void add(const Event& event) {
    if (const Point* point = reader_.add(event)) return add(*point);
    if (trace::is_point_event(event.kind)) return;
    switch (event.kind) {
      case EventKind::pause:
        seen_.gaps.push_back({event.time, never});
        break;
      case EventKind::resume:
        if (seen_.gaps.empty() || seen_.gaps.back().end != never)
          seen_.gaps.push_back({last_point_, never});
        seen_.gaps.back().end = event.time;
        scheduling_.resume(seen_.gaps.back());
        break;
      case EventKind::synchronize:
      case EventKind::copy_out:
        if (device_waits_.size() == 1024) device_waits_.pop_front();
        device_waits_.emplace_back(event.time, event.thread);
        [[fallthrough]];
      case EventKind::launch:
        seen_.sees_device = true;
        break;
      default:
        break;
    }
  }

  Observations finish(Time time) {
    seen_.end = time;
    if (!seen_.gaps.empty() && seen_.gaps.back().end == never) {
      seen_.end = seen_.gaps.back().begin;
      seen_.gaps.pop_back();
    }
    for (const Point& point : reader_.finish(seen_.end)) add(point);
    scheduling_.finish();
    for (Text id = 0; id < detokenized_.size(); ++id) {
      if (detokenized_[id].exists()) seen_.detokenized.push_back({detokenized_[id], id});
    }
    return std::move(seen_);
  }

  KvBlocks blocks;

 private:
  void add(const Point& point) {
    last_point_ = std::max(last_point_, point.end);
    if (point.kind == Point::Kind::link) {
      front_end_.link(lexicon_.text(point.requests[0]), lexicon_.text(point.requests[1]));
      return;
    }
    reading_.load(point);
    const std::uint32_t stage = count(point);
    if (point.kind == Point::Kind::counter) return;
    switch (is_point(reading_.word) ? reading_.word : Word::unknown) {
      case Word::unknown:
        return visit(stage, point.finished);
      case Word::http_request:
      case Word::tokenize:
      case Word::dispatch:
      case Word::http_response:
        return front_end_.add(reading_);
      case Word::detokenize:
        for (const Text id : reading_.requests) grown_at(detokenized_, id) = reading_.time;
        return;
      case Word::gc:
        seen_.gc_pauses.push_back({reading_.time, reading_.count(Word::generation)});
        return;
      case Word::preprocess:
        return;
      case Word::forward:
        open_step_.forward += reading_.time.length();
        return;
      case Word::sample:
        return add_sample(point.thread);
      case Word::execute:
        if (point.finished) add_step();
        break;
      case Word::abort:
        front_end_.add(reading_);
        break;
      default:
        break;
    }
    scheduling_.add(reading_, reading_.word == Word::postprocess ? waited(point.thread).second : 0);
  }

  std::uint32_t count(const Point& point) {
    const BatchType type = point.attributes.empty() ? BatchType::unknown : reading_.batch_type();
    const auto [entry, added] = stages_.try_emplace(
        {lexicon_.text(point.domain), lexicon_.text(point.name), type}, seen_.stages.size());
    if (added) {
      seen_.stages.push_back({std::string(lexicon_.spelling(point.domain)),
                              std::string(lexicon_.spelling(point.name)), type});
    }
    Stage& stage = seen_.stages[entry->second];
    ++stage.count;
    if (point.kind == Point::Kind::span && point.finished) {
      stage.durations.add(reading_.time.length());
      stage.sample.add(static_cast<double>(reading_.time.length()));
    } else if (point.kind == Point::Kind::counter) {
      stage.min_value = stage.last_value ? std::min(stage.min_value, point.value) : point.value;
      stage.max_value = stage.last_value ? std::max(stage.max_value, point.value) : point.value;
      stage.last_value = point.value;
    }
    return entry->second;
  }

  void visit(std::uint32_t stage, bool finished) {
    for (const Text id : reading_.requests) {
      const auto [entry, added] =
          visits_.try_emplace(std::uint64_t{id} << 32U | stage, seen_.visits.size());
      if (added) seen_.visits.push_back({.time = reading_.time, .id = id, .stage = stage});
      Visit& visit = seen_.visits[entry->second];
      visit.time = {std::min(visit.time.begin, reading_.time.begin),
                    std::max(visit.time.end, reading_.time.end)};
      visit.total += reading_.time.length();
      visit.finished = visit.finished && finished;
    }
  }

  /// From the start of the span to the end of its first wait for the device, and of its last.
  [[nodiscard]] std::pair<Time, Time> waited(std::uint32_t thread) const {
    std::pair<Time, Time> waits;
    for (auto each = device_waits_.rbegin();
         each != device_waits_.rend() && each->first >= reading_.time.begin; ++each) {
      if (each->second != thread || each->first > reading_.time.end) continue;
      waits.first = each->first - reading_.time.begin;
      waits.second = std::max(waits.second, waits.first);
    }
    return waits;
  }

  /// Some servers sample only after the model's span has ended.
  void add_sample(std::uint32_t thread) {
    const bool is_late = open_step_.forward == 0 && !seen_.steps.empty();
    Step& step = is_late ? seen_.steps.back() : open_step_;
    step.sample += reading_.time.length();
    step.device_wait += waited(thread).first;
    if (!is_late) return;
    step.time.end = std::max(step.time.end, reading_.time.end);
    scheduling_.extend_step(reading_.time);
  }

  void add_step() {
    Step step = std::exchange(open_step_, {});
    step.time = reading_.time;
    step.size = static_cast<std::uint32_t>(reading_.requests.size());
    step.type = reading_.batch_type();
    for (const std::uint32_t tokens : reading_.list(Word::tokens)) step.tokens += tokens;
    const auto number = static_cast<std::uint32_t>(seen_.steps.size() + 1);
    for (const Text id : reading_.requests) {
      const std::uint32_t before = std::exchange(grown_at(last_steps_, id), number);
      // An id that comes back for a prefill may be a new request, long after.
      step.continues = step.continues || (before != 0 && step.type != BatchType::prefill);
    }
    seen_.steps.push_back(step);
    if (const Count rank = reading_.count(Word::rank)) seen_.rank = rank;
    if (const Count replica = reading_.count(Word::replica)) seen_.replica = replica;
    const std::string_view device = reading_.spelling(Word::device);
    seen_.on_device = device != "cpu";
  }

  Observations seen_;
  Lexicon lexicon_;
  Reading reading_{lexicon_};
  trace::PointReader reader_;
  FrontEnd front_end_{seen_};
  Scheduling scheduling_{seen_, blocks};
  Time last_point_ = 0;
  std::map<std::tuple<Text, Text, BatchType>, std::uint32_t> stages_;
  std::unordered_map<std::uint64_t, std::uint32_t> visits_;
  std::vector<Interval> detokenized_;      ///< For each id.
  std::vector<std::uint32_t> last_steps_;  ///< Likewise.
  Step open_step_;
  /// When a call that waits for the device returned, and on which thread.
  std::deque<std::pair<Time, std::uint32_t>> device_waits_;
};

Gatherer::Gatherer(trace::ProcessReader& process) : process_(process) {
  const auto pool =
      std::ranges::find(process.info.pools, trace::kv_pool_name, &trace::PoolInfo::name);
  if (pool == process.info.pools.end() || server_of(process.info).empty()) return;
  kv_pool_ = pool->id;
  cache_label_ = process.catalog.add("cached prefixes");
}

Gatherer::~Gatherer() = default;

std::span<const Event> Gatherer::apply(std::span<const Event> events) {
  if (!events.empty()) last_time_ = events.back().time;
  if (!points_) {
    const auto is_point = [](const Event& event) { return trace::is_point_event(event.kind); };
    if (std::ranges::none_of(events, is_point)) return events;
    points_ = std::make_unique<Points>(process_.catalog, kv_pool_, cache_label_);
  }
  std::vector<Event>& added = points_->blocks.events;
  merged_.clear();
  const Event* unmerged = events.data();
  for (const Event& event : events) {
    // Labels are of no use to a ledger that has taken its last look.
    if (event.kind == EventKind::pause || event.kind == EventKind::teardown) {
      points_->blocks.label(event.time);
    }
    points_->add(event);
    if (added.empty()) continue;
    merged_.insert(merged_.end(), std::exchange(unmerged, &event), &event);
    merged_.insert(merged_.end(), added.begin(), added.end());
    added_events_ += added.size();
    added.clear();
  }
  if (merged_.empty()) return events;
  merged_.insert(merged_.end(), unmerged, events.data() + events.size());
  return merged_;
}

std::span<const Event> Gatherer::flush() {
  if (!points_) return {};
  points_->blocks.label(last_time_);
  merged_ = std::exchange(points_->blocks.events, {});
  added_events_ += merged_.size();
  return merged_;
}

std::optional<Observations> Gatherer::finish() {
  if (!points_) return std::nullopt;
  Observations seen = std::exchange(points_, nullptr)->finish(last_time_);
  seen.pid = process_.info.pid;
  seen.framework = server_of(process_.info);
  return seen;
}

}  // namespace accelscope::serving
