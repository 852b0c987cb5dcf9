#include "cli/analyse.h"

#include <unistd.h>

#include <set>

#include "base/text.h"
#include "cli/census.h"
#include "cli/host.h"
#include "cli/image_reader.h"
#include "cli/serving.h"
#include "cli/terminal.h"
#include "cli/workers.h"
#include "trace/control_file.h"
#include "trace/raw_reader.h"

namespace accelscope::cli {
namespace {

using Outcome = ImageReader::Outcome;

std::uint64_t image_bytes(const trace::Directory& directory, const std::string& image) {
  const Path raw = directory.raw_path(image);
  return std::max(trace::disk_bytes(raw) + trace::disk_bytes(trace::pieces_path(raw)),
                  trace::disk_bytes(directory.packed_path(image)));
}

/// In the order of `images`, whichever thread read each.
std::vector<Outcome> read_images(const trace::Directory& directory,
                                 const std::vector<std::string>& images,
                                 const trace::Session& session, const memory::Options& options,
                                 formats::Exporter* exporter, bool may_pack, Workers* workers) {
  std::uint64_t total_bytes = 0;
  for (const std::string& image : images) total_bytes += image_bytes(directory, image);
  Progress progress(total_bytes, workers == nullptr);
  symbols::Symbolizer symbolizer(options.own_paths);
  ImageReader reader(directory, session, options, symbolizer, exporter, may_pack, progress);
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

void add_trimming(const trace::Directory& directory, trace::Session& session) {
  const auto latest = directory.read_session();
  if (!latest) return;
  session.trimmed_until = latest->trimmed_until;
  session.dropped_images = latest->dropped_images;
  session.dropped_images_until = latest->dropped_images_until;
}

void note_unopened(const trace::Directory& directory, report::TraceSummary& summary) {
  const auto control = trace::ControlFile::read(directory.path());
  if (!control || control->unopened_images == 0) return;
  summary.losses.push_back(fmt::format("{} could not start recording: {}",
                                       count_of(control->unopened_images, "process"),
                                       trace::describe_stop(control->first_error)));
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
    } else if (!outcome.gone || !summary.session.max_size) {
      summary.losses.push_back(outcome.result.error().message);
    }
  }
  note_unpackable(outcomes, summary);
  // `run` writes down what it drops before it does, so this covers all that was missed above.
  if (!claimed && summary.session.max_size) add_trimming(directory, summary.session);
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
