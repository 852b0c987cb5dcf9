#include "formats/timeline/feed.h"

#include <algorithm>

#include "base/text.h"
#include "formats/labels.h"
#include "symbols/elf_file.h"

namespace accelscope::formats::timeline {
namespace {

using trace::Event;
using trace::EventKind;
using trace::Point;

constexpr std::string_view memory_domain = "memory";

/// Empty for an event that is no work.
std::string_view work_name(EventKind kind) {
  constexpr std::array<std::string_view, 7> names{
      "launch", "copy", "copy to device", "copy to host", "memset", "map", "synchronize"};
  static_assert(static_cast<int>(EventKind::synchronize) - static_cast<int>(EventKind::launch) +
                    1 ==
                names.size());
  if (kind < EventKind::launch || kind > EventKind::synchronize) return {};
  return names.at(static_cast<std::size_t>(kind) - static_cast<std::size_t>(EventKind::launch));
}

/// A server's hooks write what happened before a request had an id once it has one.
void backdate(Slice& slice) {
  const auto field = std::ranges::find(slice.fields, "earlierNs", &Field::key);
  if (field == slice.fields.end()) return;
  const auto* earlier = std::get_if<std::int64_t>(field->values.data());
  if (earlier == nullptr || *earlier < 0 || std::cmp_greater(*earlier, slice.begin)) return;
  slice.begin -= *earlier;
  slice.end -= *earlier;
  slice.fields.erase(field);
}

}  // namespace

Feed::Feed(const trace::ProcessReader& process, std::uint64_t start_unix_ns, memory::Ledger& ledger,
           Sink& sink)
    : catalog_(process.catalog),
      start_unix_ns_(start_unix_ns),
      sink_(sink),
      now_(start_unix_ns + (ledger.trimmed() ? ledger.last_time() : process.info.start_time)),
      steps_(ledger.steps()),
      first_step_begin_(now_),
      step_begin_(now_) {
  ledger.listen([this](const memory::Pool& pool) -> memory::BlockListener {
    Levels& levels = levels_.emplace_back(Levels{.pool = &pool});
    // The ledger has put a pool with a wild id in another's place.
    constexpr std::uint32_t most_pools = 1U << 16U;
    if (const std::uint32_t index = row(pool.info.id); index < most_pools) {
      levels_by_pool_.resize(std::max<std::size_t>(levels_by_pool_.size(), index + 1));
      levels_by_pool_[index] = &levels;
    }
    return [this, &levels](bool, Address, std::uint64_t, StackId) { note_change(levels); };
  });
}

std::string_view Feed::text(StringId id) {
  const std::string& raw = catalog_.text(id);
  if (std::ranges::all_of(raw, [](unsigned char byte) { return byte < 0x80; })) return raw;
  const auto [entry, added] = escaped_.try_emplace(id);
  if (added) entry->second = valid_utf8(raw);
  return entry->second;
}

std::string_view Feed::kernel_name(StringId id) {
  const auto [entry, added] = kernels_.try_emplace(id);
  if (added) entry->second = valid_utf8(symbols::demangle(catalog_.text(id).c_str()));
  return entry->second;
}

Feed::Levels* Feed::levels_of(PoolId pool) const {
  return row(pool) < levels_by_pool_.size() ? levels_by_pool_[row(pool)] : nullptr;
}

void Feed::note_change(Levels& levels) {
  if (!std::exchange(levels.changed, true)) changed_.push_back(&levels);
}

auto Feed::sampler(const Levels& levels, std::string_view name) {
  return [this, &levels, name](std::uint64_t time, std::uint64_t bytes) {
    sink_.add_sample(
        {memory_domain, name, time, static_cast<double>(bytes), true, &levels.pool->info});
  };
}

/// Between events, since the ledger passes through levels that the program never had.
void Feed::sample_changes() {
  for (Levels* levels : changed_) {
    const memory::Pool& pool = *levels->pool;
    levels->changed = false;
    levels->live.add(now_, pool.ledger.now().live.bytes, sampler(*levels, "live"));
    if (pool.reserve) levels->reserved.add(now_, pool.reserve->bytes, sampler(*levels, "reserved"));
  }
  changed_.clear();
}

void Feed::add(const Event& event) {
  sample_changes();
  if (event.kind == EventKind::resume) abandon_ranges();
  now_ = start_unix_ns_ + event.time;
  if (const Point* point = points_.add(event)) add_point(*point);
  switch (event.kind) {
    case EventKind::allocate:
    case EventKind::free:
      break;
    case EventKind::step:
    case EventKind::mark:
    case EventKind::range_begin:
    case EventKind::range_end:
      add_annotation(event);
      break;
    case EventKind::pause:
      add_event(event, "recording stopped");
      break;
    case EventKind::resume:
      add_event(event, "recording started");
      break;
    case EventKind::checkpoint:
      add_event(event, "earlier events dropped");
      for (Levels& levels : levels_) {
        if (levels.pool->reserve) note_change(levels);
      }
      break;
    case EventKind::resident:
      sink_.add_sample({memory_domain, "resident", now_, static_cast<double>(event.value), true});
      break;
    default:
      if (Levels* levels = levels_of(event.pool)) add_pool_event(event, *levels);
  }
}

void Feed::finish() {
  sample_changes();
  for (Levels& levels : levels_) {
    levels.live.flush(sampler(levels, "live"));
    levels.reserved.flush(sampler(levels, "reserved"));
  }
  // Inner ones first, as if they had ended.
  const std::vector<Point> open = points_.finish(now_ - start_unix_ns_);
  std::for_each(open.rbegin(), open.rend(), [&](const Point& point) { add_point(point); });
  abandon_ranges();
  for (const Step& step : ended_steps_) sink_.add_step(step);
  if (steps_.begun() != steps_.completed())
    sink_.add_step({steps_.begun(), step_begin_, now_, false});
}

void Feed::add_point(const Point& point) {
  const std::uint64_t begin = start_unix_ns_ + point.begin;
  if (point.kind == Point::Kind::counter) {
    sink_.add_sample({text(point.domain), text(point.name), begin, point.value});
    return;
  }
  if (point.kind == Point::Kind::link) {
    sink_.add_link({point.thread, begin, text(point.requests.at(0)), text(point.requests.at(1))});
    return;
  }
  slice_.kind = point.kind == Point::Kind::span ? Slice::Kind::span : Slice::Kind::instant;
  slice_.domain = text(point.domain);
  slice_.name = text(point.name);
  slice_.thread = point.thread;
  slice_.begin = begin;
  slice_.end = std::max(begin, start_unix_ns_ + point.end);
  slice_.finished = point.finished;
  slice_.requests.clear();
  for (const StringId request : point.requests) slice_.requests.push_back(text(request));
  slice_.fields.clear();
  for (const auto& [key, value] : point.attributes) {
    const std::string_view name = text(key);
    auto field = std::ranges::find(slice_.fields, name, &Field::key);
    if (field == slice_.fields.end()) field = slice_.fields.insert(field, {name});
    if (const auto* id = std::get_if<StringId>(&value)) {
      field->values.emplace_back(text(*id));
    } else if (const auto* real = std::get_if<double>(&value)) {
      field->values.emplace_back(*real);
    } else {
      field->values.emplace_back(std::get<std::int64_t>(value));
    }
  }
  backdate(slice_);
  sink_.add_slice(slice_);
}

void Feed::add_annotation(const Event& event) {
  const auto name = static_cast<StringId>(event.value);
  if (event.kind == EventKind::mark) {
    sink_.add_slice({Slice::Kind::mark, "", text(name), event.thread, now_, now_});
    return;
  }
  follow_steps(event);
  if (event.kind == EventKind::step) return;
  if (const auto open = ranges_.extract(event.address))
    end_range(open.mapped(), event.kind == EventKind::range_end);
  if (event.kind == EventKind::range_begin) ranges_[event.address] = {name, event.thread, now_};
}

void Feed::add_pool_event(const Event& event, Levels& levels) {
  const trace::PoolInfo& pool = levels.pool->info;
  if (event.kind >= EventKind::reserved && event.kind <= EventKind::heap_end) {
    note_change(levels);
  } else if (event.kind == EventKind::device_usage) {
    sink_.add_sample(
        {memory_domain, "device used", now_, static_cast<double>(event.value), true, &pool});
  } else if (event.kind == EventKind::out_of_memory) {
    const std::string label = pool_label(pool);
    const auto bytes = static_cast<std::int64_t>(std::min<std::uint64_t>(event.value, INT64_MAX));
    add_event(event, "out of memory", {{"pool", {label}}, {"bytes", {bytes}}});
  } else if (const std::string_view kind = work_name(event.kind); !kind.empty()) {
    Work work{pool, kind, "", event.thread, now_, event.address, std::nullopt, event.stack};
    if (event.kind == EventKind::launch) {
      work.kernel = kernel_name(static_cast<StringId>(event.value));
    } else if (event.kind != EventKind::synchronize) {
      work.bytes = event.value;
    }
    sink_.add_work(work);
  }
}

void Feed::add_event(const Event& event, std::string_view name, std::vector<Field> fields) {
  sink_.add_slice(
      {Slice::Kind::event, "", name, event.thread, now_, now_, true, {}, std::move(fields)});
}

void Feed::follow_steps(const Event& event) {
  const memory::Steps::Change change = steps_.add(event);
  if (change.restarted) {
    ended_steps_.clear();
    step_begin_ = first_step_begin_;
  }
  if (change.ended) ended_steps_.push_back({steps_.completed(), step_begin_, now_});
  const bool begins = event.kind == EventKind::step &&
                      event.value == static_cast<std::uint64_t>(trace::StepSource::range) &&
                      steps_.source() == trace::StepSource::range;
  if (change.ended || begins) step_begin_ = now_;
}

void Feed::end_range(const OpenRange& range, bool finished) {
  sink_.add_slice({Slice::Kind::range, "", text(range.name), range.thread, range.begin,
                   std::max(range.begin, now_), finished});
}

void Feed::abandon_ranges() {
  std::vector<OpenRange> open;
  open.reserve(ranges_.size());
  for (const auto& [id, range] : std::exchange(ranges_, {})) open.push_back(range);
  std::ranges::stable_sort(open, std::greater(), &OpenRange::begin);
  for (const OpenRange& range : open) end_range(range, false);
}

}  // namespace accelscope::formats::timeline
