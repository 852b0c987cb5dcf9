#include "trace/raw_merge.h"

#include <algorithm>
#include <utility>

#include "trace/raw_event.h"

namespace accelscope::trace {
namespace {

// Small enough to stay in the first-level cache from here to the ledger.
constexpr std::size_t batch_events = 256;
constexpr std::size_t source_events = 128;

}  // namespace

class RawMerge::Source {
 public:
  explicit Source(RawStream& stream) : stream_(&stream), position_(stream.start()) {}
  Source(File samples, std::uint64_t packed_tick)
      : samples_(std::move(samples)), packed_tick_(packed_tick) {}

  /// The next few events; none at the end.
  std::span<const Event> read() {
    std::size_t count = samples_ ? read_sample(*samples_) : decode();
    while (count == 0 && stream_ != nullptr && next_chunk()) count = decode();
    if (count != 0) last_time_ = events_[count - 1].time;
    return {events_.data(), count};
  }

  [[nodiscard]] bool is_damaged() const { return stream_ != nullptr && stream_->damaged(); }
  [[nodiscard]] std::uint64_t last_time() const { return last_time_; }
  [[nodiscard]] const RawStream* stream() const { return stream_; }
  /// After all that `read` has given.
  [[nodiscard]] RawStream::Position position() const { return position_; }

 private:
  bool next_chunk() {
    const auto records = stream_->next();
    records_ = records.value_or("");
    coder_ = {};
    if (!records) return false;
    if (std::exchange(started_, true)) position_ = {position_.sequence + 1, 0};
    for (std::size_t left = std::exchange(position_.events, 0); left != 0 && !records_.empty();) {
      left -= decode(std::min(left, source_events));
    }
    return true;
  }

  std::size_t decode(std::size_t most = source_events) {
    // Locals stay in registers, where members would be stored after every event.
    RawEventCoder coder = coder_;
    std::uint32_t thread = thread_;
    const char* at = records_.begin();
    const char* const end = records_.end();
    std::size_t count = 0;
    while (at < end && count < most) {
      Event& event = events_[count];
      at = coder.get(at, event);
      event.thread = thread;
      if (at <= end && is_event_kind(static_cast<std::uint64_t>(event.kind))) [[likely]] {
        ++count;
      } else if (at <= end && event.kind == RawEventCoder::thread_switch) {
        thread = static_cast<std::uint32_t>(event.value);
      } else {
        stream_->reject();
        at = end;
      }
    }
    records_ = {at, end};
    coder_ = coder;
    thread_ = thread;
    position_.events += static_cast<std::uint32_t>(count);
    return count;
  }

  std::size_t read_sample(const File& samples) {
    ResidentSample sample;
    while (sample.time <= packed_tick_) {
      if (!samples.read_object(samples_read_++ * sizeof sample, sample)) return 0;
    }
    events_[0] = {.time = std::max(sample.time, last_time_),
                  .address = sample.file_backed,
                  .value = sample.total,
                  .kind = EventKind::resident};
    return 1;
  }

  RawStream* stream_ = nullptr;
  RawStream::Position position_;
  bool started_ = false;
  std::string_view records_;
  RawEventCoder coder_;
  std::uint32_t thread_ = 0;
  std::optional<File> samples_;
  std::uint64_t packed_tick_ = 0;
  std::uint64_t samples_read_ = 0;
  std::uint64_t last_time_ = 0;
  std::array<Event, source_events> events_;
};

RawMerge::RawMerge() : batch_(batch_events) {}
RawMerge::~RawMerge() = default;

void RawMerge::add(RawStream& stream) { add(std::make_unique<Source>(stream)); }
void RawMerge::add_samples(File samples, std::uint64_t packed_tick) {
  add(std::make_unique<Source>(std::move(samples), packed_tick));
}

std::map<const RawStream*, RawStream::Position> RawMerge::positions() const {
  std::map<const RawStream*, RawStream::Position> all;
  for (const auto& source : sources_) all[source->stream()] = source->position();
  for (const Run& run : runs_) {
    all[run.source->stream()].events -= static_cast<std::uint32_t>(run.end - run.next);
  }
  all.erase(nullptr);
  return all;
}

void RawMerge::add(std::unique_ptr<Source> source) {
  Run run{nullptr, nullptr, source.get()};
  if (!refill(run)) return;
  sources_.push_back(std::move(source));
  runs_.push_back(run);
  std::ranges::push_heap(runs_, std::greater(), [](const Run& each) { return each.next->time; });
}

bool RawMerge::refill(Run& run) {
  const std::span<const Event> events = run.source->read();
  run.next = events.data();
  run.end = events.data() + events.size();
  if (events.empty() && run.source->is_damaged()) {
    stop_after(run.source->last_time());
    damaged_after_ = last_tick_;
  }
  return !events.empty();
}

/// Half the comparisons of a pop and a push.
inline void RawMerge::sink_first_run() {
  const Run run = runs_[0];
  std::size_t place = 0;
  for (std::size_t child = 1; child < runs_.size(); place = child, child = 2 * child + 1) {
    if (child + 1 < runs_.size() && runs_[child + 1].next->time < runs_[child].next->time) ++child;
    if (run.next->time <= runs_[child].next->time) break;
    runs_[place] = runs_[child];
  }
  runs_[place] = run;
}

std::span<Event> RawMerge::next() {
  Event* out = batch_.data();
  Event* const full = out + batch_.size();
  bool scanned = false;
  while (out != full && !scanned && !runs_.empty() && runs_[0].next->time <= last_tick_) {
    std::uint64_t limit = last_tick_;
    for (std::size_t child = 1; child < std::min<std::size_t>(runs_.size(), 3); ++child) {
      limit = std::min(limit, runs_[child].next->time);
    }
    Run& run = runs_[0];
    const Event* at = run.next;
    const Event* const stop = at + std::min(run.end - at, full - out);
    for (; at != stop && at->time <= limit && !scanned; ++at) {
      *out++ = *at;
      scanned = at->kind == EventKind::heap_scan;
    }
    run.next = at;
    if (at == run.end && !refill(run)) {
      run = runs_.back();
      runs_.pop_back();
    }
    if (!runs_.empty()) sink_first_run();
  }
  return {batch_.data(), out};
}

}  // namespace accelscope::trace
