#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <variant>
#include <vector>

#include "trace/event.h"

namespace accelscope::trace {

/// A key may occur several times, which makes a list.
struct Attribute {
  StringId key = StringId::none;
  std::variant<std::int64_t, double, StringId> value;

  bool operator==(const Attribute&) const = default;
};

/// A span, an instant, a counter's value or a link, with its details. One text may have several
/// StringIds, so compare the texts.
struct Point {
  enum class Kind : std::uint8_t { span, instant, counter, link };

  Kind kind{};
  bool finished = true;  ///< Else its end was not recorded, and `end` is when it was last open.
  StringId domain = StringId::none;
  StringId name = StringId::none;
  std::uint32_t thread = 0;  ///< The one that began it.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  double value = 0;                ///< A counter's.
  std::vector<StringId> requests;  ///< Of a link: the parent, then the child.
  std::vector<Attribute> attributes;
};

/// Puts one process's points together from its events.
class PointReader {
 public:
  /// The point that `event` completes, or null. It is valid until the next call. So spans come in
  /// the order they end, and those of one thread need not nest.
  const Point* add(const Event& event) {
    if (is_point_event(event.kind)) return add_point_event(event);
    if (event.kind == EventKind::pause) note_pause(event.time);
    return nullptr;
  }

  /// The spans that are still open, oldest first. `time` is that of the process's last event.
  std::vector<Point> finish(std::uint64_t time);

 private:
  const Point* add_point_event(const Event& event);
  Point& draft_of(std::uint32_t thread);
  const Point* end_span(const Event& event, Point& draft);
  void note_pause(std::uint64_t time);

  /// The details that each thread has written for its next point.
  std::unordered_map<std::uint32_t, Point> drafts_;
  Point* last_draft_ = nullptr;
  std::uint32_t last_thread_ = 0;
  std::unordered_map<Address, Point> open_;
  Point complete_;
};

}  // namespace accelscope::trace
