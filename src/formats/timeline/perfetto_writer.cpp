// Perfetto's Trace message, with track events. The reader sorts the packets by time.

#include "formats/buffered_file.h"
#include "formats/protobuf.h"
#include "formats/timeline/track_writer.h"
#include "trace/checksum.h"

namespace accelscope::formats::timeline {
namespace {

// Field numbers, by message.
namespace packet {
enum : std::uint8_t { of_trace = 1, timestamp = 8, sequence = 10, event = 11, descriptor = 60 };
}
namespace descriptor {
enum : std::uint8_t { uuid = 1, name = 2, process = 3, parent = 5, counter = 8 };
enum : std::uint8_t { process_pid = 1, process_name = 6, counter_unit = 3 };
constexpr int unit_bytes = 3;
}  // namespace descriptor
namespace event {
enum : std::uint8_t {
  annotation = 4,
  type = 9,
  track = 11,
  category = 22,
  name = 23,
  value = 44,
  flow = 47
};
enum Type : std::uint8_t { begin = 1, end = 2, instant = 3, counter = 4 };
}  // namespace event
namespace annotation {
enum : std::uint8_t { integer = 4, real = 5, text = 6, name = 10, element = 12 };
}

std::uint64_t uuid_of_process(std::int32_t pid) { return std::uint64_t{1} << 32U | pid; }

void add_value(Message& message, const Scalar& value) {
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    add_bytes(message, annotation::text, *text);
  } else if (const auto* real = std::get_if<double>(&value)) {
    message.add_double(annotation::real, *real);
  } else {
    message.add_int64(annotation::integer, std::get<std::int64_t>(value));
  }
}

void add_details(Message& message, const Slice& slice) {
  add_bytes(message, event::category, slice.domain);
  add_bytes(message, event::name, slice.name);
  for (const auto& [key, values] : slice.fields) {
    Message field(message, event::annotation);
    add_bytes(field, annotation::name, key);
    if (values.size() == 1) {
      add_value(field, values.front());
      continue;
    }
    for (const Scalar& value : values) {
      Message element(field, annotation::element);
      add_value(element, value);
    }
  }
  for (const std::string_view request : slice.requests)
    message.add_fixed64(event::flow, trace::checksum(request.data(), request.size()));
}

class PerfettoWriter final : public TrackWriter {
 public:
  explicit PerfettoWriter(BufferedFile file) : file_(std::move(file)) {}

  void add_process(std::int32_t pid, std::string_view label) override {
    write_packet([&](Message& message) {
      Message track(message, packet::descriptor);
      track.add_uint64(descriptor::uuid, uuid_of_process(pid));
      Message process(track, descriptor::process);
      process.add_int32(descriptor::process_pid, pid);
      add_bytes(process, descriptor::process_name, label);
    });
  }

  void add_track(const Track& track) override {
    write_packet([&](Message& message) {
      Message described(message, packet::descriptor);
      described.add_uint64(descriptor::uuid, track.id);
      described.add_uint64(descriptor::parent, uuid_of_process(track.pid));
      add_bytes(described, descriptor::name, track.name);
      if (track.kind == Track::Kind::slices) return;
      Message counter(described, descriptor::counter);
      counter.add_enum(descriptor::counter_unit,
                       track.kind == Track::Kind::bytes ? descriptor::unit_bytes : 0);
    });
  }

  void add_slice(const Track& track, const Slice& slice) override {
    write_event(track, slice.begin, slice.is_instant() ? event::instant : event::begin,
                [&](Message& message) { add_details(message, slice); });
    if (!slice.is_instant()) write_event(track, slice.end, event::end, [](Message&) {});
  }

  void add_sample(const Track& track, std::uint64_t time, double value) override {
    write_event(track, time, event::counter,
                [&](Message& message) { message.add_double(event::value, value); });
  }

  Result<> commit() override { return file_.commit(); }

 private:
  template <class Fill>
  void write_packet(Fill fill) {
    bytes_.clear();
    {
      Message trace(bytes_);
      Message message(trace, packet::of_trace);
      message.add_uint32(packet::sequence, 1);
      fill(message);
    }
    file_.write(bytes_);
  }

  template <class Fill>
  void write_event(const Track& track, std::uint64_t time, event::Type type, Fill fill) {
    write_packet([&](Message& outer) {
      outer.add_uint64(packet::timestamp, time);
      Message message(outer, packet::event);
      message.add_enum(event::type, type);
      message.add_uint64(event::track, track.id);
      fill(message);
    });
  }

  BufferedFile file_;
  std::string bytes_;
};

}  // namespace

Result<std::unique_ptr<TrackWriter>> write_perfetto(const Path& path) {
  auto file = BufferedFile::create(path);
  if (!file) return fail(file.error());
  return std::make_unique<PerfettoWriter>(std::move(*file));
}

}  // namespace accelscope::formats::timeline
