#pragma once

// What one process saw of the requests. A request's story is spread over the front end, a scheduler
// and the detokenizer, and is put together only when all have been read. There may be millions of
// requests, so these rows are small, and none grows with the number of tokens.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "serving/distribution.h"

namespace accelscope::serving {

/// Nanoseconds since the trace began.
using Time = std::uint64_t;
inline constexpr Time never = UINT64_MAX;
inline constexpr Time millisecond = 1'000'000;
inline constexpr Time second = 1000 * millisecond;

using Count = std::optional<std::uint32_t>;

struct Interval {
  Time begin = never;
  Time end = never;

  [[nodiscard]] bool exists() const { return begin != never; }
  [[nodiscard]] Time length() const { return end > begin ? end - begin : 0; }
  [[nodiscard]] Time overlap(Interval other) const {
    return Interval{std::max(begin, other.begin), std::min(end, other.end)}.length();
  }
};

/// A row of `Texts`. Row 0 is the empty text.
using Text = std::uint32_t;

struct Texts {
  std::string bytes;
  std::vector<std::uint64_t> ends{0};

  [[nodiscard]] std::string_view at(Text text) const {
    return text == 0 ? ""
                     : std::string_view(bytes).substr(ends[text - 1], ends[text] - ends[text - 1]);
  }
};

struct Tokens {
  Count input;
  Count output;
  Count cached;
};

/// A request in the process that talks to the client.
struct Exchange {
  Time arrived = never;
  Interval tokenize;
  Time sent = never;
  Time first_chunk = never;
  Time last_chunk = never;
  Time ended = never;
  Time longest_gap = 0;  ///< Between two chunks.
  Time first_seen = never;
  Tokens tokens;
  Text id = 0;
  Text parent = 0;
  Text finish_reason = 0;
  std::uint32_t chunks = 0;
  bool streams = false;
  bool aborted = false;
  bool is_probe = false;   ///< The server's own health check.
  bool is_parent = false;  ///< It went on under other ids.
};

/// What a scheduler's time went to. The rest of it is scheduling.
enum class Work : std::uint8_t { prefill, decode, gc, unrecorded };

struct Slice {
  Interval time;
  Work work{};
};

/// A part of a request's stay with the scheduler.
struct Stretch {
  enum class State : std::uint8_t {
    queued,
    retracted,  ///< Sent back to the queue for want of KV room.
    preempted,  ///< Sent back for any other reason.
    prefilling,
    decoding,
  };

  Interval time;
  State state{};
  Work work{};  ///< While it runs, it is in every batch of this kind.
};

/// A request in its scheduler.
struct Stay {
  std::vector<Stretch> stretches;  ///< In order, and disjoint.
  Time received = never;
  Time first_seen = never;
  Time first_token = never;
  Time finished = never;
  Tokens tokens;
  Text id = 0;
  Text finish_reason = 0;
  std::uint32_t retractions = 0;
  std::uint32_t kv_allocated = 0;
  std::uint32_t kv_cached = 0;  ///< Passed on to the prefix cache.
  std::uint32_t kv_peak = 0;
  std::uint32_t kv_held = 0;
  std::optional<float> hit_rate;  ///< From a tool that gives no token counts.
  bool aborted = false;
};

/// Why a scheduler left requests waiting.
enum class Blocker : std::uint8_t { nothing, kv, batch_size, token_budget, unknown };

enum class BatchType : std::uint8_t { unknown, prefill, decode, mixed };

/// A batch, as the scheduler formed it.
struct Batch {
  Interval forming;
  /// How much of the time until the next batch went to waiting for the device's results.
  Time device_wait = 0;
  std::uint32_t size = 0;
  BatchType type{};
  Blocker blocker{};
  bool continues = false;  ///< Some of its requests had run before, so the server was not idle.
};

/// One run of the model, as a rank saw it.
struct Step {
  Interval time;
  Time forward = 0;
  Time sample = 0;
  Time device_wait = 0;  ///< The part of `sample` up to the end of its first wait for the device.
  std::uint32_t size = 0;
  std::uint32_t tokens = 0;
  BatchType type{};
  bool continues = false;
};

/// The KV cache, in tokens.
struct Level {
  Time time = 0;
  std::uint32_t free = 0;
  std::uint32_t evictable = 0;
};

struct QueueDepth {
  Time time = 0;
  std::uint32_t size = 0;
};

/// All the points of one name, and for batches, of one type.
struct Stage {
  std::string domain;
  std::string name;
  BatchType type{};
  std::uint64_t count = 0;
  Histogram durations;               ///< Of the spans that finished.
  Sample sample;                     ///< Of those durations.
  std::optional<double> last_value;  ///< A counter's, as are the next two.
  double min_value = 0;
  double max_value = 0;
};

/// A request's points of a stage that the analysis does not know, such as a user's.
struct Visit {
  Interval time;  ///< From the first to the last.
  Time total = 0;
  Text id = 0;
  std::uint32_t stage = 0;
  bool finished = true;  ///< Else one of its spans never ended.
};

struct Detokenized {
  Interval time;  ///< Of the last batch that had the request.
  Text id = 0;
};

struct GcPause {
  Interval time;
  Count generation;
};

/// KV tokens that nothing accounted for, whenever no request was in the scheduler.
struct Unclaimed {
  Interval time;
  std::uint32_t tokens = 0;  ///< The last time.
  std::uint32_t sightings = 0;
};

struct Observations {
  std::size_t process = 0;  ///< Its place among the trace's processes.
  std::int32_t pid = 0;
  std::string framework;  ///< "sglang", "vllm", or empty.
  Time end = 0;
  Count rank;
  Count replica;
  bool on_device = false;
  bool overlaps = false;     ///< It forms a batch before it has the results of the last.
  bool sees_device = false;  ///< Its calls to the device's runtime were recorded.
  Count max_batch_size;
  Count kv_total;
  Count kv_token_bytes;

  Texts texts;
  std::vector<Stage> stages;
  std::vector<Visit> visits;
  std::vector<Interval> gaps;  ///< In the recording.
  std::vector<GcPause> gc_pauses;

  std::vector<Exchange> exchanges;
  Histogram token_gaps;
  std::vector<Detokenized> detokenized;

  std::vector<Stay> stays;
  std::vector<Slice> slices;  ///< In order, and disjoint.
  std::vector<Batch> batches;
  std::vector<QueueDepth> queue;
  std::vector<Level> levels;
  std::vector<Time> retractions;
  Unclaimed unclaimed;

  std::vector<Step> steps;

  [[nodiscard]] Time unrecorded(Interval time) const {
    Time sum = 0;
    for (const Interval& gap : gaps) sum += gap.overlap(time);
    return sum;
  }
};

}  // namespace accelscope::serving
