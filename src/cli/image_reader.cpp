#include "cli/image_reader.h"

#include <unistd.h>

#include "memory/reachability.h"
#include "trace/control_file.h"
#include "trace/packed_reader.h"
#include "trace/packed_writer.h"

namespace accelscope::cli {
namespace {

using trace::Event;

/// The scan's pointers are many, and of no use once it is known which blocks they miss.
std::vector<Event> find_unreachable(trace::RawReader& reader, const memory::Ledger& ledger,
                                    std::uint64_t time) {
  memory::Reachability reachability(ledger);
  const auto add = [&](const trace::ScannedPointer& pointer) { reachability.add(pointer); };
  if (!reachability.is_decidable() || !reader.read_scan(add)) return {};
  return reachability.finish(time);
}

bool is_there(const Path& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace

void symbolize(trace::RawReader& reader, const trace::Session& session,
               symbols::Symbolizer& symbolizer) {
  // One lock for all traces, since elfutils is not built to be called from two threads.
  static std::mutex elfutils;
  const std::lock_guard guard(elfutils);
  // A forked child runs code that its parent loaded.
  symbolizer.complete(reader.catalog, reader.info,
                      session.start_unix_ns + (reader.info.forked ? 0 : reader.info.start_time));
}

ImageReader::ImageReader(const trace::Directory& directory, const trace::Session& session,
                         const memory::Options& options, symbols::Symbolizer& symbolizer,
                         formats::Exporter* exporter, bool may_pack, Progress& progress)
    : directory_(directory),
      session_(session),
      options_(options),
      exporter_(exporter),
      may_pack_(may_pack),
      control_(trace::ControlFile::read(directory.path())),
      symbolizer_(symbolizer),
      progress_(progress) {}

ImageReader::Outcome ImageReader::read(const std::string& image) {
  // Without the control file, times are in an unknown unit, but their order still holds.
  auto raw =
      trace::RawReader::open(directory_.raw_path(image), control_.value_or(trace::ControlBlock{}));
  return raw ? read_raw(**raw, image) : read_packed(image, raw.error());
}

ImageReader::Outcome ImageReader::read_packed(const std::string& image, const Error& raw_error) {
  const auto opened = trace::open_packed(directory_.packed_path(image));
  if (!opened) {
    const bool packed = is_there(directory_.packed_path(image));
    return {.result = fail(packed ? opened.error() : raw_error),
            .packed = packed,
            .gone = !packed && !is_there(directory_.raw_path(image))};
  }
  trace::ProcessReader& reader = **opened;
  reader.info.host_name = session_.host_name;
  Replay replay(reader, options_, session_.start_unix_ns, exporter_);
  if (session_.trimmed_until) replay.serve_only_after(*session_.trimmed_until);
  std::uint64_t shown = 0;
  for (auto events = reader.next(); !events.empty(); events = reader.next()) {
    replay.apply(events);
    advance("reading the trace", reader, shown);
  }
  return {.result = replay.conclude(session_), .packed = true};
}

ImageReader::Outcome ImageReader::read_raw(trace::RawReader& reader, const std::string& image) {
  if (!control_) reader.losses.push_back("its times are unknown: " + control_.error().message);
  reader.info.host_name = session_.host_name;
  std::uint64_t shown = 0;
  advance("finding source lines", reader, shown);
  symbolize(reader, session_, symbolizer_);
  std::unique_lock packing(packing_mutex_, std::defer_lock);
  std::optional<trace::PackedWriter> writer;
  if (may_pack_ && control_ && reader.info.ending != trace::Ending::running) {
    // A bound leaves room for one image to be there in both forms.
    if (session_.max_size) packing.lock();
    writer.emplace(directory_.packed_path(image), reader.info, reader.catalog);
    if (reader.checkpoint) writer->start_from(*reader.checkpoint);
  }

  Replay replay(reader, options_, session_.start_unix_ns, exporter_);
  if (session_.trimmed_until) replay.serve_only_after(*session_.trimmed_until);
  const auto consume = [&](std::span<const Event> events) {
    replay.apply(events);
    if (writer) writer->add(events);
  };
  for (auto events = reader.next(); !events.empty(); events = reader.next()) {
    consume(events);
    if (events.back().kind == trace::EventKind::heap_scan) {
      consume(find_unreachable(reader, replay.ledger(), events.back().time));
    }
    advance(writer ? "compressing the trace" : "reading the trace", reader, shown);
  }
  Outcome outcome{.result = replay.conclude(session_),
                  .last_time = std::max(replay.ledger().last_time(), reader.info.start_time)};

  // A damaged file is left as it is, with whatever someone may still get out of it.
  if (!writer || reader.is_damaged()) return outcome;
  if (const auto written = writer->finish(reader.losses); !written) {
    may_pack_ = false;
    outcome.unpackable = written.error();
    return outcome;
  }
  directory_.remove_raw(image);
  outcome.packed = true;
  return outcome;
}

void ImageReader::advance(std::string_view activity, const trace::ProcessReader& reader,
                          std::uint64_t& shown) {
  const std::uint64_t bytes = reader.bytes_read();
  const std::lock_guard guard(progress_mutex_);
  done_bytes_ += bytes - std::exchange(shown, bytes);
  progress_.show(activity, done_bytes_);
}

}  // namespace accelscope::cli
