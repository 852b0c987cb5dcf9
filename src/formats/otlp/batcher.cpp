#include "formats/otlp/batcher.h"

#include "formats/protobuf.h"
#include "trace/checksum.h"

namespace accelscope::formats::otlp {
namespace {

/// Well below what collectors accept in one request.
constexpr std::size_t batch_bytes = std::size_t{1} << 20U;

// Field numbers, by message.
namespace any_value {
enum : std::uint8_t { text = 1, integer = 3, real = 4, array = 5, array_element = 1 };
}
namespace key_value {
enum : std::uint8_t { key = 1, value = 2, of_resource = 1, of_span = 9 };
}
namespace span {
enum : std::uint8_t { trace_id = 1, id = 2, parent_id = 4, name = 5, kind = 6, begin = 7, end = 8 };
constexpr int internal_kind = 1;
}  // namespace span
namespace resource_spans {
enum : std::uint8_t { of_request = 1, resource = 1, scope_spans = 2 };
}
namespace scope_spans {
enum : std::uint8_t { scope = 1, span = 2, scope_name = 1, scope_version = 2 };
}

void add_value(Message& message, const Scalar& value) {
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    add_bytes(message, any_value::text, *text);
  } else if (const auto* real = std::get_if<double>(&value)) {
    message.add_double(any_value::real, *real);
  } else {
    message.add_int64(any_value::integer, std::get<std::int64_t>(value));
  }
}

void add_attributes(Message& message, protozero::pbf_tag_type field,
                    std::span<const Field> attributes) {
  for (const auto& [key, values] : attributes) {
    Message pair(message, field);
    add_bytes(pair, key_value::key, key);
    Message value(pair, key_value::value);
    if (values.size() == 1) {
      add_value(value, values.front());
      continue;
    }
    Message array(value, any_value::array);
    for (const Scalar& each : values) {
      Message element(array, any_value::array_element);
      add_value(element, each);
    }
  }
}

}  // namespace

std::string encode_resource(std::span<const Field> attributes) {
  std::string bytes;
  Message message(bytes);
  add_attributes(message, key_value::of_resource, attributes);
  return bytes;
}

std::string encode_span(std::string_view name, std::span<const Field> attributes) {
  std::string bytes;
  Message message(bytes);
  add_bytes(message, span::name, name);
  message.add_enum(span::kind, span::internal_kind);
  add_attributes(message, key_value::of_span, attributes);
  return bytes;
}

Result<> Batcher::add(const Spool::Record& record) {
  if (trace_ && trace_->group != record.group) end_trace();
  if (!trace_) {
    // Another run may have a request of the same id, and the same run gets the same ids again.
    const XXH128_hash_t id =
        XXH3_128bits_withSeed(record.group.data(), record.group.size(), record.begin);
    trace_ = {std::string(record.group), {id.low64 | 1U, id.high64}, record.owner, record.begin};
  }
  trace_->end = std::max(trace_->end, record.end);
  append(record, ++trace_->spans);
  return held_bytes_ >= batch_bytes ? send() : Result<>();
}

Result<> Batcher::finish() {
  if (trace_) end_trace();
  return send().and_then([&] { return receiver_.commit(); });
}

void Batcher::end_trace() {
  append({"", trace_->begin, trace_->end, trace_->owner, encode_root_(trace_->group)}, 0);
  trace_.reset();
}

/// The root is number 0.
void Batcher::append(const Spool::Record& record, std::uint64_t number) {
  const std::uint64_t root_id = trace_->id[1] >> 1U | 1U;
  std::string bytes(record.payload);
  Message message(bytes);
  add_bytes(message, span::trace_id, bytes_of(trace_->id));
  add_bytes(message, span::id, bytes_of(root_id + number));
  if (number != 0) add_bytes(message, span::parent_id, bytes_of(root_id));
  message.add_fixed64(span::begin, record.begin);
  message.add_fixed64(span::end, record.end);
  Message(spans_by_owner_[record.owner]).add_message(scope_spans::span, bytes);
  held_bytes_ += bytes.size();
  ++held_spans_;
}

Result<> Batcher::send() {
  if (held_spans_ == 0) return {};
  std::string batch;
  Message request(batch);
  for (auto& [owner, spans] : spans_by_owner_) {
    {
      Message group(spans);
      Message scope(group, scope_spans::scope);
      scope.add_string(scope_spans::scope_name, "accelscope");
      scope.add_string(scope_spans::scope_version, ACCELSCOPE_VERSION);
    }
    Message process(request, resource_spans::of_request);
    process.add_message(resource_spans::resource, resources_[owner]);
    process.add_message(resource_spans::scope_spans, spans);
  }
  spans_by_owner_.clear();
  held_bytes_ = 0;
  return receiver_.send(batch, std::exchange(held_spans_, 0));
}

}  // namespace accelscope::formats::otlp
