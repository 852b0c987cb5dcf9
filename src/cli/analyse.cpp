#include "cli/analyse.h"

#include <unistd.h>

#include <set>

#include "base/text.h"
#include "cli/census.h"
#include "cli/replay.h"
#include "cli/terminal.h"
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

class Analysis {
 public:
  Analysis(const trace::Directory& directory, report::TraceSummary& summary,
           const std::vector<std::string>& own_paths, formats::Exporter* exporter, bool may_pack,
           std::uint64_t total_bytes)
      : directory_(directory),
        summary_(summary),
        own_paths_(own_paths),
        exporter_(exporter),
        may_pack_(may_pack),
        control_(trace::ControlFile::read(directory.path())),
        symbolizer_(own_paths),
        progress_(total_bytes) {}

  /// Whether the image now has a packed file.
  bool add(const std::string& image) {
    const std::uint64_t bytes = image_bytes(directory_, image);
    // Without the control file, times are in an unknown unit, but their order still holds.
    auto raw = trace::RawReader::open(directory_.raw_path(image),
                                      control_.value_or(trace::ControlBlock{}));
    const bool packed = raw ? add_raw(**raw, image) : add_packed(image, raw.error());
    done_bytes_ += bytes;
    return packed;
  }

 private:
  bool add_packed(const std::string& image, const Error& raw_error) {
    const bool exists = access(directory_.packed_path(image).c_str(), F_OK) == 0;
    const auto reader = trace::open_packed(directory_.packed_path(image));
    if (!reader) {
      summary_.losses.push_back((exists ? reader.error() : raw_error).message);
      return exists;
    }
    Replay replay(**reader, summary_.session.start_unix_ns, exporter_);
    for (auto events = (*reader)->next(); !events.empty(); events = (*reader)->next()) {
      replay.apply(events);
      progress_.show("reading the trace", done_bytes_ + (*reader)->bytes_read());
    }
    replay.conclude(summary_, own_paths_);
    return true;
  }

  bool add_raw(trace::RawReader& reader, const std::string& image) {
    if (!control_) reader.losses.push_back("its times are unknown: " + control_.error().message);
    progress_.show("finding source lines", done_bytes_);
    // A forked child runs code that its parent loaded.
    const std::uint64_t start = summary_.session.start_unix_ns;
    symbolizer_.complete(reader.catalog, reader.info,
                         start + (reader.info.forked ? 0 : reader.info.start_time));
    std::optional<trace::PackedWriter> writer;
    if (may_pack_ && control_ && reader.info.ending != trace::Ending::running) {
      writer.emplace(directory_.packed_path(image), reader.info, reader.catalog);
    }

    Replay replay(reader, start, exporter_);
    const auto consume = [&](std::span<const Event> events) {
      replay.apply(events);
      if (writer) writer->add(events);
    };
    for (auto events = reader.next(); !events.empty(); events = reader.next()) {
      consume(events);
      if (events.back().kind == trace::EventKind::heap_scan) {
        consume(find_unreachable(reader, replay.ledger(), events.back().time));
      }
      progress_.show(writer ? "compressing the trace" : "reading the trace",
                     done_bytes_ + reader.bytes_read());
    }
    replay.conclude(summary_, own_paths_);

    // A damaged file is left as it is, with whatever someone may still get out of it.
    if (!writer || reader.is_damaged()) return false;
    if (const auto written = writer->finish(reader.losses); !written) {
      may_pack_ = false;
      summary_.notes.push_back(fmt::format(
          "what was recorded is kept, but not yet compressed or portable ({}); `accelscope "
          "report` tries again",
          written.error().message));
      return false;
    }
    directory_.remove_raw(image);
    return true;
  }

  const trace::Directory& directory_;
  report::TraceSummary& summary_;
  const std::vector<std::string>& own_paths_;
  formats::Exporter* exporter_;
  bool may_pack_;
  Result<trace::ControlBlock> control_;
  symbols::Symbolizer symbolizer_;
  Progress progress_;
  std::uint64_t done_bytes_ = 0;
};

void note_unopened(const trace::Directory& directory, report::TraceSummary& summary) {
  const auto control = trace::ControlFile::read(directory.path());
  if (!control || control->unopened_images == 0) return;
  summary.losses.push_back(fmt::format("{} could not start recording: {}",
                                       count_of(control->unopened_images, "process"),
                                       describe_errno(control->first_error)));
}

}  // namespace

Result<report::TraceSummary> analyse(trace::Directory& directory,
                                     std::vector<std::string> own_paths,
                                     formats::Exporter* exporter) {
  const bool claimed = directory.claim();
  const bool may_pack = claimed && access(directory.path().c_str(), W_OK) == 0;
  if (may_pack) directory.remove_drafts();

  report::TraceSummary summary{.path = directory.path()};
  const auto session = directory.read_session();
  if (!session) summary.losses.push_back(session.error().message);
  summary.session = session.value_or(trace::Session{});
  summary.still_recording = !claimed && !summary.session.exit_status && !summary.session.signal;
  own_paths.insert(own_paths.end(), summary.session.own_paths.begin(),
                   summary.session.own_paths.end());

  const std::vector<std::string> images = directory.images();
  const std::set<std::string> present(images.begin(), images.end());
  std::set<std::string> packed(summary.session.images.begin(), summary.session.images.end());
  for (const std::string& image : packed) {
    if (present.contains(image)) continue;
    summary.losses.push_back(directory.packed_path(image).filename().string() + " is missing");
  }

  std::uint64_t total_bytes = 0;
  for (const std::string& image : images) total_bytes += image_bytes(directory, image);
  Analysis analysis(directory, summary, own_paths, exporter, may_pack, total_bytes);
  for (const std::string& image : images) {
    if (analysis.add(image)) packed.insert(image);
  }
  if (summary.processes.empty() && !summary.losses.empty()) {
    return fail("nothing in {} can be read: {}", summary.path, summary.losses.back());
  }
  note_unopened(directory, summary);

  if (session && may_pack && packed.size() != summary.session.images.size()) {
    summary.session.images.assign(packed.begin(), packed.end());
    // Without this list the trace is still whole. Only a file that goes missing would go unnoticed.
    std::ignore = directory.write_session(summary.session);
  }
  take_census(summary);
  return summary;
}

}  // namespace accelscope::cli
