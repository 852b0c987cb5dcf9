#include "formats/timeline/export.h"

#include <cmath>
#include <map>
#include <unordered_set>

#include "base/text.h"
#include "formats/labels.h"
#include "formats/timeline/feed.h"
#include "formats/timeline/lanes.h"
#include "formats/timeline/track_writer.h"

namespace accelscope::formats::timeline {
namespace {

/// A viewer knows a process or a thread by its number alone, which another host, an exec or a
/// second run may repeat.
class Numbers {
 public:
  explicit Numbers(std::int32_t first_spare) : spare_(first_spare) {}

  /// `wanted` if it is above 0 and still free, or else one that no kernel gives out.
  std::int32_t claim(std::int32_t wanted) {
    constexpr std::int32_t kernels_limit = 1 << 22;
    return wanted > 0 && wanted <= kernels_limit && taken_.insert(wanted).second ? wanted
                                                                                 : spare_++;
  }

 private:
  std::unordered_set<std::int32_t> taken_;
  std::int32_t spare_;
};

/// Leaves a user's attribute of the same name alone.
void add_field(Slice& slice, std::string_view key, std::string_view other_key,
               std::vector<Scalar> values) {
  const bool taken = std::ranges::count(slice.fields, key, &Field::key) != 0;
  slice.fields.push_back({taken ? other_key : key, std::move(values)});
}

class TrackExporter final : public Exporter, Sink {
 public:
  explicit TrackExporter(std::unique_ptr<TrackWriter> writer) : writer_(std::move(writer)) {}

  void begin_process(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                     memory::Ledger& ledger) override {
    state_ = {.info = &process.info};
    feed_.emplace(process, start_unix_ns, ledger, static_cast<Sink&>(*this));
  }

  void add(const trace::Event& event) override { feed_->add(event); }

  void end_process() override {
    feed_->finish();
    feed_.reset();
  }

  Result<> commit() override {
    if (!any_track_) return fail("there is nothing to export: no block, span or mark was recorded");
    if (unplottable_ != 0) {
      notes.push_back(fmt::format("left out {} that no viewer can plot: infinite, or not a number",
                                  count_of(unplottable_, "counter value")));
    }
    return writer_->commit();
  }

 private:
  struct Thread {
    Lanes lanes;
    std::vector<Track> tracks;
  };

  /// Of the process that is being written.
  struct State {
    const trace::ProcessInfo* info = nullptr;
    std::int32_t pid = 0;  ///< 0 until its first track.
    std::map<std::uint32_t, Thread> threads;
    std::map<std::pair<Track::Kind, std::string>, Track> named;
  };

  Track new_track(Track::Kind kind, std::string name, std::uint32_t thread = 0) {
    const trace::ProcessInfo& info = *state_.info;
    // The image that an exec leads to is the one that people look for.
    const bool keeps_numbers = info.ending != trace::Ending::exec;
    if (state_.pid == 0) {
      state_.pid = pids_.claim(keeps_numbers ? info.pid : 0);
      writer_->add_process(state_.pid, process_label(info));
    }
    const auto wanted = static_cast<std::int32_t>(state_.pid == info.pid ? thread : 0);
    Track track{kind, state_.pid, track_ids_.claim(wanted), std::move(name)};
    writer_->add_track(track);
    any_track_ = true;
    return track;
  }

  const Track& named_track(Track::Kind kind, const std::string& name) {
    const auto [entry, added] = state_.named.try_emplace({kind, name});
    if (added) entry->second = new_track(kind, name);
    return entry->second;
  }

  const Track& track_for(const Slice& slice) {
    Thread& thread = state_.threads[slice.thread];
    const std::size_t lane = slice.is_instant() ? 0 : thread.lanes.place(slice.begin, slice.end);
    if (lane == thread.tracks.size()) {
      thread.tracks.push_back(new_track(Track::Kind::slices, fmt::format("thread {}", slice.thread),
                                        lane == 0 ? slice.thread : 0));
    }
    return thread.tracks[lane];
  }

  void write(const Track& track, const Slice& slice) {
    shown_ = slice;
    if (!slice.requests.empty()) {
      add_field(shown_, "requests", "accelscope requests",
                {slice.requests.begin(), slice.requests.end()});
    }
    if (!slice.finished) add_field(shown_, "unfinished", "accelscope unfinished", {1L});
    if (slice.domain.empty()) shown_.domain = slice.kind_name();
    writer_->add_slice(track, shown_);
  }

  void add_slice(const Slice& slice) override { write(track_for(slice), slice); }

  void add_link(const Link& link) override {
    add_slice({Slice::Kind::instant,
               "link",
               "link",
               link.thread,
               link.time,
               link.time,
               true,
               {link.parent, link.child}});
  }

  void add_sample(const Sample& sample) override {
    if (!std::isfinite(sample.value)) {
      ++unplottable_;
      return;
    }
    std::string name(sample.is_memory ? "" : sample.domain);
    if (sample.pool != nullptr) name = pool_label(*sample.pool);
    name.append(name.empty() ? "" : " ").append(sample.name);
    writer_->add_sample(
        named_track(sample.is_memory ? Track::Kind::bytes : Track::Kind::counter, name),
        sample.time, sample.value);
  }

  void add_work(const Work& work) override {
    Slice slice{Slice::Kind::event, work.kind, work.kernel.empty() ? work.kind : work.kernel,
                work.thread,        work.time, work.time};
    slice.fields.push_back({"thread", {std::int64_t{work.thread}}});
    if (work.bytes) slice.fields.push_back({"bytes", {static_cast<std::int64_t>(*work.bytes)}});
    const std::string name = fmt::format("{} stream {:#x}", pool_label(work.pool), work.stream);
    write(named_track(Track::Kind::slices, name), slice);
  }

  void add_step(const Step& step) override {
    const std::string name = fmt::format("step {}", step.number);
    write(named_track(Track::Kind::slices, "steps"),
          {Slice::Kind::range, "step", name, 0, step.begin, step.end, step.finished});
  }

  std::unique_ptr<TrackWriter> writer_;
  std::optional<Feed> feed_;
  State state_;
  Slice shown_;
  Numbers pids_{10'000'000};
  Numbers track_ids_{100'000'000};
  bool any_track_ = false;
  std::uint64_t unplottable_ = 0;
};

std::unique_ptr<Exporter> exporter_for(std::unique_ptr<TrackWriter> writer) {
  return std::make_unique<TrackExporter>(std::move(writer));
}

}  // namespace

Result<std::unique_ptr<Exporter>> export_perfetto(const ExportOptions& options) {
  return write_perfetto(options.output).map(exporter_for);
}

Result<std::unique_ptr<Exporter>> export_chrome(const ExportOptions& options) {
  return write_chrome(options.output).map(exporter_for);
}

}  // namespace accelscope::formats::timeline
