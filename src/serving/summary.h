#pragma once

// What is said about the requests of one trace. Durations are in nanoseconds.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "serving/observations.h"

namespace accelscope::serving {

/// They divide a request's time, with nothing left over.
enum class Phase : std::uint8_t {
  frontend,
  tokenize,
  transfer,
  queue,
  prefill,
  decode,
  other_batches,
  retracted,
  schedule,
  gc,
  detokenize,
  respond,
  unrecorded,
  other,
};
inline constexpr std::array<std::string_view, 14> phase_names{
    "frontend",  "tokenize", "transfer", "queue",      "prefill", "decode",     "other_batches",
    "retracted", "schedule", "gc",       "detokenize", "respond", "unrecorded", "other"};
using PhaseTimes = std::array<Time, phase_names.size()>;

enum class Reason : std::uint8_t { step, kv, batch_size, token_budget, admission, gc, unknown };
inline constexpr std::array<std::string_view, 7> reason_names{
    "step", "kv", "batch-size", "token-budget", "admission", "gc", "unknown"};

enum class Status : std::uint8_t { finished, aborted, unfinished };
inline constexpr std::array<std::string_view, 3> status_names{"finished", "aborted", "unfinished"};

inline constexpr std::array<std::string_view, 4> batch_type_names{"unknown", "prefill", "decode",
                                                                  "mixed"};

constexpr std::string_view name_of(Phase phase) {
  return phase_names.at(static_cast<std::size_t>(phase));
}
constexpr std::string_view name_of(Reason reason) {
  return reason_names.at(static_cast<std::size_t>(reason));
}
constexpr std::string_view name_of(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}
constexpr std::string_view name_of(BatchType type) {
  return batch_type_names.at(static_cast<std::size_t>(type));
}

/// A row of one of the tables of `Summary::processes`.
struct Place {
  std::uint32_t process = UINT32_MAX;
  std::uint32_t row = 0;

  explicit operator bool() const { return process != UINT32_MAX; }
};

/// Where the parts of one request are. `request_at` in request.h makes a `Request` of it.
struct RequestRow {
  Time begin = 0;
  Place exchange;
  Place stay;
  Place detokenized;
  std::uint32_t first_visit = 0;  ///< In `Summary::visits`.
  std::uint32_t visit_count = 0;
};

/// One stage over all processes.
struct StageSummary {
  std::string domain;
  std::string name;
  BatchType type{};
  std::uint64_t count = 0;
  std::optional<Distribution> duration;
  std::vector<double> sample;  ///< Of the durations, in order.
  std::optional<double> last_value;
  double min_value = 0;
  double max_value = 0;
};

/// A figure that each request has.
struct Metric {
  std::optional<Distribution> distribution;
  std::vector<double> sample;  ///< In order of arrival.
};

/// The most that there was in each of equal spans of time. Nothing where it is not known.
struct Series {
  Time begin = 0;
  Time step = 0;
  std::vector<std::optional<double>> queue;
  std::vector<std::optional<double>> batch_size;
  std::vector<std::optional<double>> kv_use;  ///< From 0 to 1.
};

struct KvUse {
  std::uint32_t total_tokens = 0;
  double mean = 0;  ///< The share that is neither free nor evictable, over the batches.
  double peak = 0;
  std::uint32_t cached_tokens = 0;  ///< Evictable, at the end.
  std::uint64_t leaked_tokens = 0;
};

/// One scheduler, with the ranks that run its batches.
struct Scheduler {
  std::uint32_t process = 0;  ///< In `Summary::processes`.
  std::uint64_t requests = 0;
  std::uint64_t retractions = 0;
  std::optional<Distribution> prefill_batch_size;
  std::optional<Distribution> decode_batch_size;
  std::optional<Distribution> queue_depth;  ///< The most that waited for each batch.
  std::optional<Distribution> step_gap;     ///< Between two steps, unless the server was idle.
  std::optional<KvUse> kv;
  Series series;
};

struct Summary {
  std::string framework;
  std::vector<Observations> processes;
  std::vector<RequestRow> requests;  ///< In order of arrival.
  std::vector<Place> visits;

  std::map<std::string, std::uint64_t> points;
  std::vector<StageSummary> stages;
  std::vector<Scheduler> schedulers;

  std::array<std::uint64_t, status_names.size()> statuses{};
  Interval time;       ///< From the first arrival to the last that was seen of any request.
  Time busy_time = 0;  ///< With at least one request in flight. Rates are per this.
  std::optional<std::uint64_t> input_tokens;
  std::optional<std::uint64_t> output_tokens;
  std::optional<double> cache_hit_rate;
  Metric ttft;
  Metric tpot;
  Metric e2e;
  std::optional<Distribution> itl;
  PhaseTimes phases{};                 ///< Over the requests whose start and end were seen.
  std::vector<std::uint32_t> slowest;  ///< Rows of `requests`, at most 500, slowest first.

  std::vector<std::string> notes;

  [[nodiscard]] std::uint64_t count_of(Status status) const {
    return statuses.at(static_cast<std::size_t>(status));
  }

  /// Per second of `busy_time`.
  [[nodiscard]] std::optional<double> rate_of(std::optional<std::uint64_t> count) const {
    if (!count || busy_time == 0) return std::nullopt;
    return static_cast<double>(*count) * second / static_cast<double>(busy_time);
  }
};

}  // namespace accelscope::serving
