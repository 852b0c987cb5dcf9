#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "serving/summary.h"

namespace accelscope::serving {

struct Segment {
  Interval time;
  Phase phase{};
};

struct Wait {
  Interval time;
  Phase phase{};
  Reason reason{};  ///< The one that held for longest.
};

struct SpanTime {
  std::string_view name;
  Time total = 0;
};

/// One request. Its texts belong to the summary. Whatever was not recorded is nothing, never 0.
struct Request {
  std::string_view id;
  std::string_view parent_id;  ///< The client's id, if the server went on under another.
  Status status{};
  std::string_view finish_reason;
  bool partial = false;  ///< Its start, its end or a stretch between them was not recorded.
  Interval time;         ///< What was seen of it. The phases add up to this.
  std::optional<Time> arrival;
  std::optional<Time> e2e;
  std::optional<Time> ttft;
  std::optional<double> tpot;
  std::optional<double> mean_itl;  ///< Between the chunks of a stream, as is the next.
  std::optional<Time> max_itl;
  Tokens tokens;
  std::optional<double> cache_hit_rate;
  Count retractions;
  Count kv_peak_tokens;
  Count kv_allocated_tokens;
  const Observations* scheduler = nullptr;

  PhaseTimes phases{};
  std::vector<Wait> waits;
  std::vector<SpanTime> spans;  ///< Of the points that are not the servers' own.
  /// In order, with no gaps. Only if it was asked for.
  std::vector<Segment> timeline;
  Interval prefilling;     ///< From the start of its first batch to the end of its prompt's last.
  Interval longest_stall;  ///< Between two of the scheduler's batches that decoded it.

  [[nodiscard]] Time operator[](Phase phase) const {
    return phases.at(static_cast<std::size_t>(phase));
  }
};

enum class Timeline : bool { without, with };

/// `row` is one of `summary.requests`. The time this takes follows the request's number of steps.
Request request_at(const Summary& summary, std::size_t row, Timeline timeline = Timeline::without);

/// The rows whose id, or whose parent's, is `id`. If there are none, those where it starts so.
std::vector<std::size_t> find_requests(const Summary& summary, std::string_view id);

/// At most about `most` segments: short ones go to the phase that has most of them.
std::vector<Segment> coarsen(const std::vector<Segment>& timeline, std::size_t most);

}  // namespace accelscope::serving
