// The Trace Event Format. Events wait in a spool, for two reasons. Readers keep times as doubles,
// which have nanoseconds only if they count from the earliest event. And a flow's first and last
// steps are written differently from the others.

#include "formats/buffered_file.h"
#include "formats/spool.h"
#include "formats/timeline/track_writer.h"

namespace accelscope::formats::timeline {
namespace {

std::string microseconds(std::uint64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

std::string json_string(std::string_view text) {
  std::string json;
  append_json(json, text);
  return json;
}

class ChromeWriter final : public TrackWriter {
 public:
  explicit ChromeWriter(BufferedFile file) : file_(std::move(file)) {
    file_.write(R"({"traceEvents":[)");
  }

  void add_process(std::int32_t pid, std::string_view label) override {
    write(fmt::format(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{}}})", pid,
                      json_string(label)));
  }

  void add_track(const Track& track) override {
    if (track.kind != Track::Kind::slices) return;
    write(fmt::format(R"("ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}})",
                      track.pid, track.id, json_string(track.name)));
  }

  void add_slice(const Track& track, const Slice& slice) override {
    const std::string place = fmt::format(R"("pid":{},"tid":{})", track.pid, track.id);
    std::string members = slice.is_instant()
                              ? R"("ph":"i","s":"t")"
                              : R"("ph":"X","dur":)" + microseconds(slice.end - slice.begin);
    members += fmt::format(R"(,"name":{},"cat":{},{})", json_string(slice.name),
                           json_string(slice.domain), place);
    if (!slice.fields.empty()) append_json_object(members.append(R"(,"args":)"), slice.fields);
    hold("", slice.begin, members);
    for (const std::string_view request : slice.requests)
      hold(json_string(request), slice.begin, place);
  }

  void add_sample(const Track& track, std::uint64_t time, double value) override {
    hold("", time,
         fmt::format(R"("ph":"C","name":{},"pid":{},"args":{{"{}":{}}})", json_string(track.name),
                     track.pid, track.kind == Track::Kind::bytes ? "bytes" : "value", value));
  }

  Result<> commit() override {
    auto sorted = spool_.read([&](const Spool::Record& record) {
      if (record.group.empty()) {
        write(fmt::format(R"("ts":{},{})", microseconds(record.begin - origin_), record.payload));
      } else {
        write_flow_step(record.group == flow_.request);
        flow_.request = record.group;
        flow_.place = record.payload;
        flow_.time = record.begin;
      }
      return Result<>();
    });
    if (!sorted) return sorted;
    write_flow_step(false);
    file_.write(fmt::format(
        "\n],\"displayTimeUnit\":\"ms\",\"otherData\":{{\"start_unix_ns\":\"{}\"}}}}\n", origin_));
    return file_.commit();
  }

 private:
  /// The step that is held back until it is known whether another follows.
  struct Flow {
    std::uint64_t id = 0;
    bool begun = false;
    std::string request;
    std::string place;
    std::uint64_t time = 0;
  };

  void hold(std::string_view request, std::uint64_t time, std::string_view members) {
    origin_ = std::min(origin_, time);
    spool_.add({.group = request, .begin = time, .payload = members});
  }

  void write_flow_step(bool goes_on) {
    const bool begun = std::exchange(flow_.begun, goes_on);
    if (!begun && !goes_on) return;
    if (!begun) ++flow_.id;
    const char* later_phase = goes_on ? "t" : "f";
    write(fmt::format(R"("ts":{},"ph":"{}","bp":"e","id":{},"name":{},"cat":"request",{})",
                      microseconds(flow_.time - origin_), begun ? later_phase : "s", flow_.id,
                      flow_.request, flow_.place));
  }

  void write(std::string_view members) {
    file_.write(std::exchange(is_first_, false) ? "\n{" : ",\n{");
    file_.write(members);
    file_.write("}");
  }

  BufferedFile file_;
  bool is_first_ = true;
  Spool spool_;
  std::uint64_t origin_ = UINT64_MAX;
  Flow flow_;
};

}  // namespace

Result<std::unique_ptr<TrackWriter>> write_chrome(const Path& path) {
  auto file = BufferedFile::create(path);
  if (!file) return fail(file.error());
  return std::make_unique<ChromeWriter>(std::move(*file));
}

}  // namespace accelscope::formats::timeline
