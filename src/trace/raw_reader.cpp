#include "trace/raw_reader.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/text.h"
#include "trace/raw_definitions.h"
#include "trace/raw_event.h"

namespace accelscope::trace {
namespace {

constexpr std::size_t batch_events = 1024;
constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

}  // namespace

/// The next event of one stream, or of the samples. Its time is still in ticks.
class RawReader::Cursor {
 public:
  explicit Cursor(RawStream& stream) : stream_(&stream) {}
  explicit Cursor(File samples) : samples_(std::move(samples)) {}

  [[gnu::always_inline]] bool advance() {
    while (true) {
      if (records_.done()) [[unlikely]] {
        if (samples_) return next_sample(*samples_);
        if (!next_chunk()) return false;
        continue;
      }
      const std::uint64_t tag = records_.varint();
      if (is_event_kind(tag)) [[likely]] {
        event.kind = static_cast<EventKind>(tag);
        coder_.get(records_, event);
        if (!records_.failed()) return true;
      } else if (tag == thread_tag) {
        event.thread = records_.varint32();
      } else {
        records_.reject();
      }
    }
  }

  [[nodiscard]] bool damaged() const { return stream_ != nullptr && stream_->damaged(); }

  Event event;

 private:
  bool next_chunk() {
    if (records_.failed()) stream_->reject();
    const auto records = stream_->next();
    records_ = records.value_or(ByteReader());
    coder_ = {};
    return records.has_value();
  }

  bool next_sample(const File& samples) {
    ResidentSample sample;
    if (!samples.read_object(samples_read_++ * sizeof sample, sample)) return false;
    event = {.time = std::max(sample.time, event.time),
             .address = sample.file_backed,
             .value = sample.total,
             .kind = EventKind::resident};
    return true;
  }

  RawStream* stream_ = nullptr;
  ByteReader records_;
  RawEventCoder coder_;
  std::optional<File> samples_;
  std::uint64_t samples_read_ = 0;
};

Path samples_path(Path raw) { return raw.replace_extension(".samples"); }

Result<std::unique_ptr<RawReader>> RawReader::open(const Path& path, const ControlBlock& control) {
  auto file = RawFile::open(path);
  if (!file) return fail(file.error());
  return std::make_unique<RawReader>(std::move(*file), samples_path(path), control);
}

RawReader::RawReader(RawFile file, const Path& samples, const ControlBlock& control)
    : file_(std::move(file)), time_(control.time), last_tick_(never) {
  const bool running = file_.has_writer();
  // Threads are read one after another while they write on. An event is committed before any that
  // depends on it is stamped, so the events up to one instant, taken first, form a true history.
  if (running) last_tick_ = read_clock_ordered(control.settings.clock);
  file_.file.read_object(0, file_.header);
  streams_ = list_streams(file_.file, running);

  RawStream& definitions = streams_.by_number[definition_stream];
  read_definitions(definitions, time_, info, catalog);
  if (definitions.damaged()) note_damage("some stacks are lost");
  describe_process();
  if (running) info.ending = Ending::running;

  for (auto& [number, stream] : streams_.by_number) {
    if (number >= first_event_stream) cursors_.push_back(std::make_unique<Cursor>(stream));
  }
  if (auto opened = File::open(samples, O_RDONLY | O_NONBLOCK)) {
    cursors_.push_back(std::make_unique<Cursor>(std::move(*opened)));
  }
  for (const auto& cursor : cursors_) {
    if (advance(*cursor)) heap_.push_back(cursor.get());
  }
  std::ranges::sort(heap_, {}, [](const Cursor* cursor) { return cursor->event.time; });
  batch_.resize(batch_events);
}

RawReader::~RawReader() = default;

void RawReader::describe_process() {
  const RawHeader& header = file_.header;
  info.pid = header.pid;
  info.parent_pid = header.parent_pid;
  info.name.assign(header.name.data(), strnlen(header.name.data(), header.name.size()));
  info.forked = header.forked != 0;
  info.start_time = time_.nanoseconds(header.start_time);
  info.has_holes = header.lost_events != 0;
  if (header.exited != 0) {
    info.ending = Ending::exit;
    info.exit_status = header.exit_status;
  } else if (std::ranges::count(info.launches, info.pid, &Launch::pid) != 0) {
    info.ending = Ending::exec;
  }

  if (header.stop_error != 0) {
    losses.push_back("recording stopped early: " + describe_errno(header.stop_error));
  }
  if (header.lost_events != 0) {
    losses.push_back(count_of(header.lost_events, "call") +
                     " from signal handlers interrupted the recorder and went unrecorded");
  }
  // There is no telling which thread's events these were, so none can be trusted to be whole.
  if (file_.file.size() < header.file_bytes) {
    losses.push_back(
        fmt::format("{} is truncated: it has {} of {}", file_.file.path().filename().string(),
                    format_count(file_.file.size()), count_of(header.file_bytes, "byte")));
    info.has_holes = damaged_ = true;
  } else if (streams_.first_damage) {
    note_damage(fmt::format("the chunk at byte {} is lost", *streams_.first_damage));
    info.has_holes = true;
  }
}

void RawReader::note_damage(std::string_view what) {
  damaged_ = true;
  losses.push_back(fmt::format("{} is damaged: {}", file_.file.path().filename().string(), what));
}

[[gnu::always_inline]] inline bool RawReader::advance(Cursor& cursor) {
  const std::uint64_t last_good = cursor.event.time;
  if (cursor.advance()) [[likely]] {
    return true;
  }
  if (cursor.damaged() && last_good < last_tick_) {
    last_tick_ = last_good;
    note_damage(fmt::format("events after {:.3f} s are lost",
                            static_cast<double>(time_.nanoseconds(last_good)) / 1e9));
  }
  return false;
}

std::span<const Event> RawReader::next() {
  std::size_t count = 0;
  while (count < batch_.size() && !heap_.empty() && heap_[0]->event.time <= last_tick_) {
    Cursor* cursor = heap_[0];
    Event& event = batch_[count++];
    event = cursor->event;
    event.time = time_.nanoseconds(event.time);
    if (!advance(*cursor)) {
      cursor = heap_.back();
      heap_.pop_back();
    }
    // Sifting the top down takes half the comparisons of a pop and a push.
    std::size_t place = 0;
    for (std::size_t child = 1; child < heap_.size(); place = child, child = 2 * child + 1) {
      if (child + 1 < heap_.size() && heap_[child + 1]->event.time < heap_[child]->event.time) {
        ++child;
      }
      if (cursor->event.time <= heap_[child]->event.time) break;
      heap_[place] = heap_[child];
    }
    if (!heap_.empty()) heap_[place] = cursor;
    if (event.kind == EventKind::heap_scan) break;
  }
  return {batch_.data(), count};
}

std::uint64_t RawReader::bytes_read() const {
  std::uint64_t bytes = 0;
  for (const auto& [number, stream] : streams_.by_number) bytes += stream.bytes_read();
  return bytes;
}

bool RawReader::read_scan(const std::function<void(const ScannedPointer&)>& visit) {
  RawStream& stream = streams_.by_number[scan_stream];
  RegionKind region{};
  while (auto records = stream.next()) {
    ScannedPointer pointer;
    while (!records->done()) {
      const auto record = records->below<ScanRecord>(256);
      if (record == ScanRecord::end) return true;
      if (record == ScanRecord::region) {
        region = records->below<RegionKind>(3);
      } else if (record == ScanRecord::pointer) {
        pointer.region = region;
        pointer.location += unzigzag(records->varint());
        pointer.target += unzigzag(records->varint());
        visit(pointer);
      } else {
        records->reject();
      }
    }
    if (records->failed()) stream.reject();
  }
  if (stream.damaged()) note_damage("the search for leaks is lost");
  return false;
}

}  // namespace accelscope::trace
