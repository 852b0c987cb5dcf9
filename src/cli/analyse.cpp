#include "cli/analyse.h"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>

#include "base/text.h"
#include "cli/census.h"
#include "cli/host.h"
#include "cli/replay.h"
#include "cli/serving.h"
#include "cli/terminal.h"
#include "cli/workers.h"
#include "memory/reachability.h"
#include "symbols/symbolizer.h"
#include "trace/control_file.h"
#include "trace/packed_reader.h"
#include "trace/packed_writer.h"
#include "trace/raw_reader.h"

namespace accelscope::cli {
namespace {

using trace::Event;

std::uint64_t size_of(const Path& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  return error ? 0 : bytes;
}

std::uint64_t image_bytes(const trace::Directory& directory, const std::string& image) {
  return std::max(size_of(directory.raw_path(image)), size_of(directory.packed_path(image)));
}

/// The scan's pointers are many, and of no use once it is known which blocks they miss.
std::vector<Event> find_unreachable(trace::RawReader& reader, const memory::Ledger& ledger,
                                    std::uint64_t time) {
  memory::Reachability reachability(ledger);
  const auto add = [&](const trace::ScannedPointer& pointer) { reachability.add(pointer); };
  if (!reachability.is_decidable() || !reader.read_scan(add)) return {};
  return reachability.finish(time);
}

/// What came of one image.
struct Outcome {
  Result<ProcessResult> result = fail(Error{});
  bool packed = false;  ///< It now has a packed file.
  std::optional<Error> unpackable;
};

/// `read` may be called on several threads at once.
class ImageReader {
 public:
  ImageReader(const trace::Directory& directory, const trace::Session& session,
              const memory::Options& options, formats::Exporter* exporter, bool may_pack,
              Progress& progress)
      : directory_(directory),
        session_(session),
        options_(options),
        exporter_(exporter),
        may_pack_(may_pack),
        control_(trace::ControlFile::read(directory.path())),
        symbolizer_(options.own_paths),
        progress_(progress) {}

  Outcome read(const std::string& image) {
    // Without the control file, times are in an unknown unit, but their order still holds.
    auto raw = trace::RawReader::open(directory_.raw_path(image),
                                      control_.value_or(trace::ControlBlock{}));
    return raw ? read_raw(**raw, image) : read_packed(image, raw.error());
  }

 private:
  Outcome read_packed(const std::string& image, const Error& raw_error) {
    const bool exists = access(directory_.packed_path(image).c_str(), F_OK) == 0;
    const auto opened = trace::open_packed(directory_.packed_path(image));
    if (!opened) return {fail(exists ? opened.error() : raw_error), exists};
    trace::ProcessReader& reader = **opened;
    reader.info.host_name = session_.host_name;
    Replay replay(reader, options_, session_.start_unix_ns, exporter_);
    std::uint64_t shown = 0;
    for (auto events = reader.next(); !events.empty(); events = reader.next()) {
      replay.apply(events);
      advance("reading the trace", reader, shown);
    }
    return {replay.conclude(session_), true};
  }

  Outcome read_raw(trace::RawReader& reader, const std::string& image) {
    if (!control_) reader.losses.push_back("its times are unknown: " + control_.error().message);
    reader.info.host_name = session_.host_name;
    std::uint64_t shown = 0;
    advance("finding source lines", reader, shown);
    symbolize(reader);
    std::optional<trace::PackedWriter> writer;
    if (may_pack_ && control_ && reader.info.ending != trace::Ending::running) {
      writer.emplace(directory_.packed_path(image), reader.info, reader.catalog);
    }

    Replay replay(reader, options_, session_.start_unix_ns, exporter_);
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
    Outcome outcome{replay.conclude(session_)};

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

  void symbolize(trace::RawReader& reader) {
    // One lock for all traces, since elfutils is not built to be called from two threads.
    static std::mutex elfutils;
    const std::lock_guard guard(elfutils);
    // A forked child runs code that its parent loaded.
    symbolizer_.complete(
        reader.catalog, reader.info,
        session_.start_unix_ns + (reader.info.forked ? 0 : reader.info.start_time));
  }

  void advance(std::string_view activity, const trace::ProcessReader& reader,
               std::uint64_t& shown) {
    const std::uint64_t bytes = reader.bytes_read();
    const std::lock_guard guard(progress_mutex_);
    done_bytes_ += bytes - std::exchange(shown, bytes);
    progress_.show(activity, done_bytes_);
  }

  const trace::Directory& directory_;
  const trace::Session& session_;
  const memory::Options& options_;
  formats::Exporter* exporter_;
  std::atomic<bool> may_pack_;
  Result<trace::ControlBlock> control_;
  symbols::Symbolizer symbolizer_;
  std::mutex progress_mutex_;
  Progress& progress_;
  std::uint64_t done_bytes_ = 0;
};

/// In the order of `images`, whichever thread read each.
std::vector<Outcome> read_images(const trace::Directory& directory,
                                 const std::vector<std::string>& images,
                                 const trace::Session& session, const memory::Options& options,
                                 formats::Exporter* exporter, bool may_pack, Workers* workers) {
  std::uint64_t total_bytes = 0;
  for (const std::string& image : images) total_bytes += image_bytes(directory, image);
  Progress progress(total_bytes, workers == nullptr);
  ImageReader reader(directory, session, options, exporter, may_pack, progress);
  std::vector<Outcome> outcomes(images.size());
  Workers own(exporter != nullptr ? 1 : usable_cores());
  (workers != nullptr ? *workers : own).for_each(images.size(), [&](std::size_t index) {
    outcomes[index] = reader.read(images[index]);
  });
  return outcomes;
}

/// A shared file system may keep locks to one host, where a file in use would look abandoned.
bool may_be_written_elsewhere(const trace::Session& session) {
  const bool ended = session.exit_status || session.signal;
  return !ended && !session.host_name.empty() && session.host_name != host_name();
}

void note_unpackable(const std::vector<Outcome>& outcomes, report::TraceSummary& summary) {
  for (const Outcome& outcome : outcomes) {
    if (!outcome.unpackable) continue;
    summary.notes.push_back(fmt::format(
        "what was recorded is kept, but not yet compressed or portable ({}); `accelscope "
        "report` tries again",
        outcome.unpackable->message));
    return;
  }
}

void note_unopened(const trace::Directory& directory, report::TraceSummary& summary) {
  const auto control = trace::ControlFile::read(directory.path());
  if (!control || control->unopened_images == 0) return;
  summary.losses.push_back(fmt::format("{} could not start recording: {}",
                                       count_of(control->unopened_images, "process"),
                                       describe_errno(control->first_error)));
}

}  // namespace

Result<report::TraceSummary> analyse(trace::Directory& directory, memory::Options options,
                                     formats::Exporter* exporter, Workers* workers) {
  const bool claimed = directory.claim();
  report::TraceSummary summary{.path = directory.path()};
  const auto session = directory.read_session();
  if (!session) summary.losses.push_back(session.error().message);
  summary.session = session.value_or(trace::Session{});
  summary.still_recording = !claimed && !summary.session.exit_status && !summary.session.signal;
  options.own_paths.insert(options.own_paths.end(), summary.session.own_paths.begin(),
                           summary.session.own_paths.end());
  const bool may_pack = claimed && access(directory.path().c_str(), W_OK) == 0 &&
                        !may_be_written_elsewhere(summary.session);
  if (may_pack) directory.remove_drafts();

  const std::vector<std::string> images = directory.images();
  const std::set<std::string> present(images.begin(), images.end());
  std::set<std::string> packed(summary.session.images.begin(), summary.session.images.end());
  for (const std::string& image : packed) {
    if (present.contains(image)) continue;
    summary.losses.push_back(directory.packed_path(image).filename().string() + " is missing");
  }

  std::vector<Outcome> outcomes =
      read_images(directory, images, summary.session, options, exporter, may_pack, workers);
  std::vector<ProcessResult> results;
  for (std::size_t index = 0; index < images.size(); ++index) {
    Outcome& outcome = outcomes[index];
    if (outcome.packed) packed.insert(images[index]);
    if (outcome.result) {
      results.push_back(std::move(*outcome.result));
    } else {
      summary.losses.push_back(outcome.result.error().message);
    }
  }
  note_unpackable(outcomes, summary);
  join(std::move(results), summary);
  if (summary.processes.empty() && !summary.losses.empty()) {
    return fail("nothing in {} can be read: {}", summary.path, summary.losses.back());
  }
  note_unopened(directory, summary);
  if (may_pack) list_points(summary, directory.path());

  if (session && may_pack && packed.size() != summary.session.images.size()) {
    summary.session.images.assign(packed.begin(), packed.end());
    // Without this list the trace is still whole. Only a file that goes missing would go unnoticed.
    std::ignore = directory.write_session(summary.session);
  }
  take_census(summary);
  return summary;
}

}  // namespace accelscope::cli
