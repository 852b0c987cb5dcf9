#include "trace/piece_packer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "trace/event_codec.h"
#include "trace/raw_merge.h"
#include "trace/raw_reader.h"

namespace accelscope::trace {
namespace {

/// A thread may still be about to use an id from the chunk before the newest.
std::uint32_t oldest_passing_in_use(const std::vector<ChunkName>& chunks) {
  std::uint32_t newest = 0;
  for (const ChunkName& chunk : chunks) {
    if (chunk.stream == passing_stream) newest = chunk.sequence;
  }
  return std::max(newest, 1U) - 1;
}

/// The payloads of events chunks, with `progress` advanced over them. Nothing if the heap has been
/// scanned: that must stay raw until the process has ended, which is soon.
std::optional<std::vector<std::string>> encode_events(RawMerge& merge, Progress& progress) {
  std::vector<std::string> payloads;
  EventEncoder encoder(progress.events);
  for (std::span<Event> events = merge.next(); !events.empty(); events = merge.next()) {
    if (events.back().kind == EventKind::heap_scan) return std::nullopt;
    // One that was stamped before the last segment was packed, and committed after.
    for (Event& event : events) event.time = std::max(event.time, progress.tick);
    if (encoder.size() + events.size() > max_chunk_events) payloads.push_back(encoder.finish());
    encoder.add(events);
    progress.events += events.size();
  }
  if (encoder.size() != 0) payloads.push_back(encoder.finish());
  return payloads;
}

Result<> write_piece(const Path& path, const Progress& progress, ChunkType type,
                     std::span<const std::string> payloads) {
  auto file = ChunkWriter::create(path);
  if (!file) return fail(file.error());
  Result<> written = file->write(ChunkType::progress, encode(progress));
  for (const std::string& payload : payloads) {
    if (written) written = file->write(type, payload);
  }
  return written.and_then([&] { return file->commit(); });
}

}  // namespace

PiecePacker::Measure PiecePacker::measure() const {
  const std::uint64_t samples = disk_bytes(samples_path(raw_));
  Measure measure{.bytes = disk_bytes(raw_) + disk_bytes(folder_) + samples,
                  .packable_bytes = samples > raw_alignment ? samples : 0,
                  .checkpoint_bytes = disk_bytes(folder_ / checkpoint_file_name)};
  const std::vector<ChunkName> chunks = list_chunks(folder_);
  for (auto chunk = chunks.begin(); chunk != chunks.end(); ++chunk) {
    if (chunk + 1 == chunks.end() || chunk[1].stream != chunk->stream) {
      ++measure.streams;
    } else if (chunk->stream >= first_event_stream ||
               (chunk->stream == passing_stream && chunk->sequence > newest_.passing_needed)) {
      measure.packable_bytes += disk_bytes(chunk->in(folder_));
    }
  }
  return measure;
}

Result<> PiecePacker::pack(Clock clock, std::mutex& samples) {
  const std::uint32_t passing_needed = oldest_passing_in_use(list_chunks(folder_));
  std::uint64_t tick = 0;
  {
    const std::lock_guard guard(samples);
    tick = read_clock_ordered(clock);
  }
  const auto file = RawFile::open(raw_);
  if (!file) return fail(file.error());
  LooseChunks chunks;
  chunks.load(folder_);
  if (chunks.damage) return fail(Error{*chunks.damage});
  std::map<std::uint32_t, RawStream> streams = chunks.take_streams(newest_.progress, true);

  RawMerge merge;
  if (file->header.stop_error != 0) tick = std::min(tick, file->header.stop_time);
  merge.stop_after(tick);
  for (auto& [number, stream] : streams) {
    if (number >= first_event_stream) merge.add(stream);
  }
  if (auto opened = File::open(samples_path(raw_), O_RDONLY))
    merge.add_samples(std::move(*opened), newest_.progress.tick);
  Progress progress{newest_.progress.events, newest_.progress.tick};
  const auto payloads = encode_events(merge, progress);
  if (merge.damaged_after()) return fail("{} is damaged", folder_.string());
  if (!payloads) return {};

  progress.tick = std::max(progress.tick, tick);
  const auto positions = merge.positions();
  for (const auto& [number, stream] : streams) {
    if (number < first_event_stream) continue;
    const auto moved = positions.find(&stream);
    const auto [sequence, events] = moved != positions.end() ? moved->second : stream.start();
    progress.streams.push_back({number, sequence, events});
  }
  if (auto written = write_segment(progress, *payloads, passing_needed); !written) return written;
  remove_packed_chunks();
  const std::lock_guard guard(samples);
  remove_packed_samples();
  return {};
}

Result<> PiecePacker::write_segment(const Progress& progress,
                                    const std::vector<std::string>& payloads,
                                    std::uint32_t passing_needed) {
  const Path path = segment_path(folder_, newest_.number + 1);
  if (auto written = write_piece(path, progress, ChunkType::events, payloads); !written)
    return written;
  std::uint64_t bytes = disk_bytes(path);
  for (std::uint32_t sequence = newest_.passing_needed; sequence < passing_needed; ++sequence)
    bytes += disk_bytes(ChunkName{passing_stream, sequence}.in(folder_));
  newest_ = {newest_.number + 1, progress, bytes, passing_needed};
  segments_.push_back(newest_);
  return {};
}

void PiecePacker::remove_packed_chunks() const {
  std::map<std::uint32_t, std::uint32_t> first_needed;
  for (const auto& [stream, sequence, events] : newest_.progress.streams)
    first_needed[stream] = sequence;
  for (const ChunkName& chunk : list_chunks(folder_)) {
    if (chunk.sequence < first_needed[chunk.stream]) unlink(chunk.in(folder_).c_str());
  }
}

void PiecePacker::remove_packed_samples() const {
  const Path path = samples_path(raw_);
  if (disk_bytes(path) <= raw_alignment) return;
  const std::string bytes = read_file(path).value_or("");
  std::size_t packed = 0;
  for (ResidentSample sample; packed + sizeof sample <= bytes.size(); packed += sizeof sample) {
    std::memcpy(&sample, bytes.data() + packed, sizeof sample);
    if (sample.time > newest_.progress.tick) break;
  }
  // If they stay, a reader passes over them.
  std::ignore = write_file(path, std::string_view(bytes).substr(packed));
}

Result<> PiecePacker::drop(std::size_t count, const Checkpoint& checkpoint) {
  const Segment last = segments_.at(count - 1);
  const std::string payload = encode(checkpoint);
  if (auto written = write_piece(folder_ / checkpoint_file_name, last.progress,
                                 ChunkType::checkpoint, {&payload, 1});
      !written) {
    return written;
  }
  for (; count != 0; --count, segments_.pop_front())
    unlink(segment_path(folder_, segments_.front().number).c_str());
  for (const ChunkName& chunk : list_chunks(folder_)) {
    if (chunk.stream == passing_stream && chunk.sequence < last.passing_needed)
      unlink(chunk.in(folder_).c_str());
  }
  return {};
}

}  // namespace accelscope::trace
