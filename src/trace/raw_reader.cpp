#include "trace/raw_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "trace/varint.h"

namespace accelscope::trace {

Path samples_path(Path raw) { return raw.replace_extension(".samples"); }

std::string describe_stop(std::int32_t error) {
  if (error == disk_nearly_full) return "the disk is nearly full";
  if (error == bound_reached) return "the trace reached --max-size, and nothing was trimming it";
  return describe_errno(error);
}

Result<std::unique_ptr<RawReader>> RawReader::open(const Path& path, const ControlBlock& control) {
  auto file = RawFile::open(path);
  if (!file) return fail(file.error());
  auto reader = std::make_unique<RawReader>(std::move(*file), samples_path(path), control);
  // It is the first of an image's files to go, so while it is there, none of the others was missed.
  if (access(path.c_str(), F_OK) != 0) return fail("{} is gone", path.filename().string());
  return reader;
}

RawReader::RawReader(RawFile file, const Path& samples, const ControlBlock& control)
    : file_(std::move(file)), time_(control.time) {
  const bool running = file_.has_writer();
  // Threads are read one after another while they write on. An event is committed before any that
  // depends on it is stamped, so the events up to one instant, taken first, form a true history.
  if (running) merge_.stop_after(read_clock_ordered(control.settings.clock));
  file_.file.read_object(0, file_.header);
  if (file_.header.stop_error != 0) {
    // Samples go on, but there is no ledger to hold them against.
    merge_.stop_after(file_.header.stop_time);
    closing_.push_back(
        {.time = time_.nanoseconds(file_.header.stop_time), .kind = EventKind::pause});
  }
  auto opened_samples = File::open(samples, O_RDONLY | O_NONBLOCK);
  if (control.piece_bytes != 0 || access(pieces_path(file_.file.path()).c_str(), F_OK) == 0) {
    open_pieces(running);
  } else {
    streams_ = list_streams(file_.file, running);
  }

  for (const std::uint32_t number : {definition_stream, passing_stream}) {
    RawStream& definitions = streams_.by_number[number];
    read_definitions(definitions, time_, info, catalog, passing_);
    if (!definitions.damaged()) continue;
    note_damage(number == passing_stream ? "some request ids are lost" : "some stacks are lost");
  }
  describe_process();
  if (running) info.ending = Ending::running;

  for (auto& [number, stream] : streams_.by_number) {
    if (number >= first_event_stream) merge_.add(stream);
  }
  if (opened_samples) merge_.add_samples(std::move(*opened_samples), packed_.progress.tick);
}

/// `run` writes what replaces a file before it removes that file. Taking them in the same order
/// leaves nothing out, and the definitions come last, since all the others refer to them.
void RawReader::open_pieces(bool running) {
  const Path folder = pieces_path(file_.file.path());
  LooseChunks chunks;
  chunks.load(folder);
  packed_ = open_packed_pieces(folder);
  chunks.load(folder, passing_stream);
  streams_ = list_streams(file_.file, running);
  streams_.by_number.merge(chunks.take_streams(packed_.progress, running));
  if (packed_.damage || (chunks.damage && !running)) {
    note_damage(packed_.damage ? *packed_.damage : chunks.damage.value_or(""));
  }

  packed_events_.emplace();
  checkpoint = std::exchange(packed_.checkpoint, std::nullopt);
  if (!checkpoint) return;
  packed_events_->start_at(checkpoint->events);
  // The clock's rate has been measured again since.
  earliest_time_ = checkpoint->time;
}

std::span<Event> RawReader::next_packed() {
  if (!packed_events_) return {};
  for (; !packed_.segments.empty(); packed_.segments.pop_front()) {
    while (const auto chunk = packed_.segments.front().next()) {
      packed_bytes_read_ += chunk->payload.size();
      if (chunk->type != ChunkType::events) continue;
      const std::span<Event> events = packed_events_->add(chunk->payload);
      damaged_ = damaged_ || packed_events_->known() != packed_events_->next_number();
      if (!events.empty()) return events;
    }
  }
  const std::uint64_t written = packed_.progress.events;
  const bool lacks_last = packed_events_->next_number() < written;
  if (packed_events_->known() < written) {
    note_damage(format_count(written - packed_events_->known()) + " of its events are lost");
  }
  packed_events_.reset();
  earliest_time_ = std::max(earliest_time_, time_.nanoseconds(packed_.progress.tick));
  if (!lacks_last) return {};
  gap_ = {.time = packed_.progress.tick, .kind = EventKind::resume};
  return {&gap_, 1};
}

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
    losses.push_back("recording stopped early: " + describe_stop(header.stop_error));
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

std::span<const Event> RawReader::next() {
  std::span<Event> events = next_packed();
  if (events.empty()) events = merge_.next();
  if (events.empty() && !closing_.empty() && !std::exchange(closed_, true)) return closing_;
  const TimeScale time = time_;
  const std::uint64_t earliest = earliest_time_;
  for (Event& event : events) {
    event.time = std::max(time.nanoseconds(event.time), earliest);
    if (event.kind >= EventKind::link) passing_.translate(event);
  }
  if (const auto tick = merge_.damaged_after(); tick && events.empty()) {
    note_damage(fmt::format("events after {:.3f} s are lost",
                            static_cast<double>(time.nanoseconds(*tick)) / 1e9));
  }
  return events;
}

std::uint64_t RawReader::bytes_read() const {
  std::uint64_t bytes = packed_bytes_read_;
  for (const auto& [number, stream] : streams_.by_number) bytes += stream.bytes_read();
  return bytes;
}

bool RawReader::read_scan(const std::function<void(const ScannedPointer&)>& visit) {
  RawStream& stream = streams_.by_number[scan_stream];
  RegionKind region{};
  while (const auto chunk = stream.next()) {
    ByteReader records(*chunk);
    ScannedPointer pointer;
    while (!records.done()) {
      const auto record = records.below<ScanRecord>(256);
      if (record == ScanRecord::end) return true;
      if (record == ScanRecord::region) {
        region = records.below<RegionKind>(3);
      } else if (record == ScanRecord::pointer) {
        pointer.region = region;
        pointer.location += unzigzag(records.varint());
        pointer.target += unzigzag(records.varint());
        visit(pointer);
      } else {
        records.reject();
      }
    }
    if (records.failed()) stream.reject();
  }
  if (stream.damaged()) note_damage("the search for leaks is lost");
  return false;
}

}  // namespace accelscope::trace
