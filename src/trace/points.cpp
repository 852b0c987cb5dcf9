#include "trace/points.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace accelscope::trace {
namespace {

void clear_details(Point& point) {
  point.requests.clear();
  point.attributes.clear();
}

void fill_in(Point& point, Point::Kind kind, const Event& event) {
  point.kind = kind;
  point.finished = true;
  point.domain = static_cast<StringId>(event.value >> 32U);
  point.name = static_cast<StringId>(event.value);
  point.thread = event.thread;
  point.begin = point.end = event.time;
  point.value = 0;
}

}  // namespace

Point& PointReader::draft_of(std::uint32_t thread) {
  if (last_draft_ == nullptr || thread != last_thread_) {
    // Threads come and go, and hardly any is in the middle of a point.
    if (last_draft_ != nullptr && drafts_.size() > 64 && last_draft_->requests.empty() &&
        last_draft_->attributes.empty()) {
      drafts_.erase(last_thread_);
    }
    last_draft_ = &drafts_[thread];
    last_thread_ = thread;
  }
  return *last_draft_;
}

const Point* PointReader::add_point_event(const Event& event) {
  Point& draft = draft_of(event.thread);
  const auto key = static_cast<StringId>(event.value);
  switch (event.kind) {
    case EventKind::request:
      draft.requests.push_back(static_cast<StringId>(event.address));
      return nullptr;
    case EventKind::integer_attribute:
      draft.attributes.push_back({key, static_cast<std::int64_t>(event.address)});
      return nullptr;
    case EventKind::real_attribute:
      draft.attributes.push_back({key, std::bit_cast<double>(event.address)});
      return nullptr;
    case EventKind::text_attribute:
      draft.attributes.push_back({key, static_cast<StringId>(event.address)});
      return nullptr;
    case EventKind::span_begin:
      fill_in(draft, Point::Kind::span, event);
      open_[event.address] = draft;
      clear_details(draft);
      return nullptr;
    case EventKind::span_end:
      return end_span(event, draft);
    case EventKind::span:
      fill_in(draft, Point::Kind::span, event);
      draft.begin -= std::min(event.address, event.time);
      break;
    case EventKind::counter:
      fill_in(draft, Point::Kind::counter, event);
      draft.value = std::bit_cast<double>(event.address);
      break;
    case EventKind::link:
      fill_in(draft, Point::Kind::link, {.time = event.time, .thread = event.thread});
      draft.requests = {key, static_cast<StringId>(event.address)};
      break;
    default:
      fill_in(draft, Point::Kind::instant, event);
  }
  std::swap(complete_, draft);
  clear_details(draft);
  return &complete_;
}

const Point* PointReader::end_span(const Event& event, Point& draft) {
  // A forked child may end a span that its parent began.
  auto span = open_.extract(event.address);
  if (span) {
    complete_ = std::move(span.mapped());
    complete_.finished = true;
    complete_.end = std::max(complete_.begin, event.time);
    std::ranges::copy(draft.requests, std::back_inserter(complete_.requests));
    std::ranges::copy(draft.attributes, std::back_inserter(complete_.attributes));
  }
  clear_details(draft);
  return span ? &complete_ : nullptr;
}

/// A span that is open now may end unseen.
void PointReader::note_pause(std::uint64_t time) {
  for (auto& [id, span] : open_) {
    if (span.finished) span.end = time;
    span.finished = false;
  }
}

std::vector<Point> PointReader::finish(std::uint64_t time) {
  note_pause(time);
  std::vector<Point> spans;
  spans.reserve(open_.size());
  for (auto& [id, span] : open_) spans.push_back(std::move(span));
  open_.clear();
  std::ranges::sort(
      spans, {}, [](const Point& span) { return std::tuple(span.begin, span.thread, span.name); });
  return spans;
}

}  // namespace accelscope::trace
