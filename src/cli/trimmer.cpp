#include "cli/trimmer.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "cli/cut.h"
#include "trace/control_file.h"

namespace accelscope::cli {
namespace {

/// A packed file of this size is not worth cutting: its checkpoint would take as much.
constexpr std::uint64_t small_image_bytes = 4 * trace::raw_alignment;

/// After this many rounds, an image that cannot be packed is taken to be damaged.
constexpr int most_failures = 3;

std::uint64_t minus(std::uint64_t a, std::uint64_t b) { return a - std::min(a, b); }

/// The directory's own entries, the session and the control file.
std::uint64_t overhead_bytes(const Path& directory) {
  struct stat status{};
  stat(directory.c_str(), &status);
  return static_cast<std::uint64_t>(status.st_size) + 4 * trace::raw_alignment;
}

}  // namespace

Trimmer::Trimmer(const trace::Directory& directory, trace::Session& session, std::mutex& samples)
    : directory_(directory),
      session_(session),
      samples_(samples),
      bound_(session.max_size.value_or(UINT64_MAX)),
      // Readers copy the raw chunks, so this is also what those cost in memory.
      raw_bytes_(std::min(bound_ / 8, std::uint64_t{64} << 20U)),
      options_{.own_paths = session.own_paths},
      symbolizer_(session.own_paths) {}

std::uint32_t Trimmer::piece_bytes() const {
  std::uint64_t streams = 0;
  for (const auto& [image, running] : running_) streams += running.measure.streams;
  return static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(std::bit_floor(raw_bytes_ / (2 * streams + 8)),
                                trace::raw_alignment, trace::max_raw_chunk_bytes));
}

Result<> Trimmer::trim() {
  const auto control = trace::ControlFile::read(directory_.path());
  if (!control) return fail(control.error());
  Progress unseen(0, false);
  ImageReader reader(directory_, session_, options_, symbolizer_, nullptr, true, unseen);
  return take_stock(reader)
      .and_then([&] { return pack_running(control->settings.clock); })
      .and_then([&] { return make_room(*control); });
}

/// A file may be out of reach for a moment, which does not tell that its image has ended.
Result<> Trimmer::take_stock(ImageReader& reader) {
  for (const std::string& image : directory_.images()) {
    if (ended_.contains(image) && ended_[image].is_settled) continue;
    const Path raw = directory_.raw_path(image);
    const auto file = trace::RawFile::open(raw);
    if (!file && running_.contains(image)) return fail(file.error());
    if (file && file->has_writer()) {
      ended_.erase(image);
      Running& running = running_.try_emplace(image, trace::PiecePacker(raw)).first->second;
      running.measure = running.packer.measure();
    } else {
      running_.erase(image);
      pack_ended(image, reader);
    }
  }
  return {};
}

void Trimmer::pack_ended(const std::string& image, ImageReader& reader) {
  // A sample that is being written for it must not outlast its other files.
  {
    const std::lock_guard guard(samples_);
  }
  const ImageReader::Outcome outcome = reader.read(image);
  const Path raw = directory_.raw_path(image);
  Ended& ended = ended_[image];
  ended = {.end_time = outcome.last_time, .failures = ended.failures};
  for (const Path& path :
       {directory_.packed_path(image), raw, trace::samples_path(raw), trace::pieces_path(raw)}) {
    ended.bytes += trace::disk_bytes(path);
  }
  if (!outcome.result) return;
  const memory::ProcessSummary& summary = outcome.result->summary;
  if (summary.info.ending == trace::Ending::running) return;
  if (!outcome.packed && ++ended.failures < most_failures) return;
  ended.is_settled = true;
  const memory::Trimmed trimmed =
      summary.trimmed.value_or(memory::Trimmed{0, summary.info.start_time});
  ended.first_event = trimmed.events;
  ended.end_event = trimmed.events + (outcome.packed ? summary.events : 0);
  ended.first_time = std::min(trimmed.time, ended.end_time);
  ended.is_unique = is_unique(*outcome.result);
  ended.serves = outcome.result->serving.has_value();
}

bool Trimmer::is_unique(const ProcessResult& result) {
  const memory::ProcessSummary& summary = result.summary;
  const trace::ProcessInfo& info = summary.info;
  std::vector<std::string> shows;
  // Orphans have the same parent. Of a chain of execs, the first and the last image stay.
  if (info.pid == command_pid_ && info.parent_pid == session_.run_pid)
    shows.emplace_back(info.ending == trace::Ending::exec ? "command began" : "command ended");
  if (info.ending == trace::Ending::killed) shows.push_back("killed " + info.name);
  if (!result.losses.empty()) shows.push_back("incomplete " + info.name);
  for (const memory::PoolSummary& pool : summary.pools)
    shows.push_back(fmt::format("peak {} {}", pool.name, std::bit_width(pool.peak.bytes)));
  for (const Finding& finding : summary.findings) {
    const Frame where = finding.origin.where.value_or(finding.origin.library.value_or(Frame{}));
    shows.push_back(fmt::format("{} {} {} {}:{} {}", name_of(finding.kind), finding.pool,
                                finding.kernel, where.file, where.line, where.function));
  }
  const std::size_t before = shown_.size();
  shown_.insert(shows.begin(), shows.end());
  return shown_.size() != before;
}

/// Quiet images wait, or each would leave a small file in every round.
Result<> Trimmer::pack_running(trace::Clock clock) {
  const std::uint64_t least = raw_bytes_ / (4 * std::max<std::uint64_t>(running_.size(), 1));
  for (auto& [image, running] : running_) {
    if (running.measure.packable_bytes < std::max<std::uint64_t>(least, 1)) continue;
    if (auto packed = running.packer.pack(clock, samples_); !packed) return packed;
    running.measure = running.packer.measure();
  }
  return {};
}

std::uint64_t Trimmer::needed_bytes() const {
  std::uint64_t all = overhead_bytes(directory_.path());
  std::uint64_t largest = 0;
  const auto add = [&](std::uint64_t bytes) {
    all += bytes;
    largest = std::max(largest, bytes);
  };
  for (const auto& [image, running] : running_)
    add(minus(running.measure.bytes, running.measure.packable_bytes));
  for (const auto& [image, ended] : ended_) add(ended.bytes);
  // What the next round packs is there in both forms for a moment.
  return all + largest + 2 * raw_bytes_;
}

/// With some more, since each cut costs as much as the live set.
std::uint64_t Trimmer::excess_bytes() const {
  const std::uint64_t needed = needed_bytes();
  return needed > bound_ ? needed - bound_ + bound_ / 16 : 0;
}

Result<> Trimmer::make_room(const trace::ControlBlock& control) {
  // Ended images give way to recent events, but keep a part of the room.
  Result<> made = drop_images(bound_ / 4);
  for (std::uint64_t before = 0; made && before != needed_bytes();) {
    before = needed_bytes();
    made = drop_events(control);
  }
  if (made) made = drop_images(0);
  const std::uint64_t needed = needed_bytes();
  const std::uint64_t known = session_.needed_size.value_or(bound_);
  if (!made || needed <= known + (session_.needed_size ? known / 16 : 0)) return made;
  session_.needed_size = needed;
  return directory_.write_session(session_);
}

/// Oldest first.
std::vector<Trimmer::Stretch> Trimmer::stretches(const trace::TimeScale& time) const {
  std::vector<Stretch> all;
  for (const auto& [image, running] : running_) {
    std::uint64_t count = 0;
    for (const trace::PiecePacker::Segment& segment : running.packer.segments())
      all.push_back({time.nanoseconds(segment.progress.tick), segment.bytes, &image, ++count});
  }
  for (const auto& [image, ended] : ended_) {
    const std::uint64_t events = ended.end_event - ended.first_event;
    if (events == 0 || ended.bytes <= small_image_bytes) continue;
    const std::uint64_t parts = std::min(ended.bytes / raw_bytes_ + 1, events);
    for (std::uint64_t left = parts; left-- != 0;) {
      all.push_back({ended.end_time - (ended.end_time - ended.first_time) / parts * left,
                     ended.bytes / parts, &image, ended.end_event - events / parts * left});
    }
  }
  std::ranges::stable_sort(all, {}, &Stretch::time);
  return all;
}

Result<> Trimmer::drop_events(const trace::ControlBlock& control) {
  // The largest image counts twice, so half may do. If not, there is another pass.
  const std::uint64_t wanted = excess_bytes() / 2;
  if (wanted == 0) return {};
  const std::vector<Stretch> all = stretches(control.time);
  std::uint64_t left = 0;
  for (const Stretch& stretch : all) left += stretch.bytes;
  // However large the live set is, the last events stay, and a cut drops enough to be worth it.
  std::uint64_t checkpoints = 0;
  for (const auto& [image, running] : running_) checkpoints += running.measure.checkpoint_bytes;
  const std::uint64_t least_left = std::max(bound_ / 16, checkpoints / 8);
  if (left < 2 * least_left) return {};

  std::map<std::string, std::uint64_t> cuts;
  std::uint64_t dropped = 0;
  for (const Stretch& stretch : all) {
    if (dropped >= wanted || left - dropped - stretch.bytes < least_left) break;
    dropped += stretch.bytes;
    cuts[*stretch.image] = stretch.end;
  }
  for (const auto& [image, end] : cuts) {
    auto cut = running_.contains(image) ? cut_running(image, end, control) : cut_ended(image, end);
    if (!cut) return cut;
  }
  return {};
}

Result<> Trimmer::announce_cut(std::uint64_t time) {
  if (session_.trimmed_until >= time) return {};
  session_.trimmed_until = time;
  return directory_.write_session(session_);
}

Result<> Trimmer::cut_running(const std::string& image, std::size_t segments,
                              const trace::ControlBlock& control) {
  Running& running = running_.at(image);
  const auto opened = trace::RawReader::open(directory_.raw_path(image), control);
  if (!opened) return fail(opened.error());
  trace::RawReader& reader = **opened;
  symbolize(reader, session_, symbolizer_);
  const std::uint64_t events = running.packer.segments().at(segments - 1).progress.events;
  const auto cut = cut_at(reader, events, options_.own_paths);
  if (!cut) return fail(cut.error());
  if (reader.is_damaged()) return fail("the files of pid {} are damaged", reader.info.pid);
  auto dropped = announce_cut(cut->checkpoint.time).and_then([&] {
    return running.packer.drop(segments, cut->checkpoint);
  });
  running.measure = running.packer.measure();
  return dropped;
}

Result<> Trimmer::cut_ended(const std::string& image, std::uint64_t events) {
  Ended& ended = ended_.at(image);
  const Path path = directory_.packed_path(image);
  auto cut = cut_packed(path, events, options_.own_paths, [&](const trace::Checkpoint& checkpoint) {
    ended.first_time = std::min(checkpoint.time, ended.end_time);
    return announce_cut(checkpoint.time);
  });
  ended.first_event = events;
  ended.bytes = trace::disk_bytes(path);
  return cut;
}

/// Removes ended images that have no events to give, oldest first, down to `kept_bytes` of them.
Result<> Trimmer::drop_images(std::uint64_t kept_bytes) {
  const std::uint64_t excess = excess_bytes();
  if (excess == 0) return {};
  std::vector<std::pair<std::uint64_t, std::string>> spent;
  std::uint64_t bytes = 0;
  for (const auto& [image, ended] : ended_) {
    const bool has_events = ended.first_event != ended.end_event && ended.bytes > small_image_bytes;
    if (!ended.is_settled || ended.is_unique || has_events) continue;
    spent.emplace_back(ended.end_time, image);
    bytes += ended.bytes;
  }
  std::ranges::sort(spent);
  const std::uint64_t wanted = std::min(excess, minus(bytes, kept_bytes));
  std::vector<std::string> images;
  std::uint64_t dropped = 0;
  for (const auto& [time, image] : spent) {
    if (dropped >= wanted) break;
    const Ended ended = ended_.extract(image).mapped();
    dropped += ended.bytes;
    images.push_back(image);
    ++session_.dropped_images;
    session_.dropped_images_until = std::max(session_.dropped_images_until, time);
    if (ended.serves) session_.trimmed_until = std::max(session_.trimmed_until.value_or(0), time);
  }
  if (images.empty()) return {};
  if (auto written = directory_.write_session(session_); !written) return written;
  for (const std::string& image : images) {
    directory_.remove_raw(image);
    unlink(directory_.packed_path(image).c_str());
  }
  return {};
}

}  // namespace accelscope::cli
