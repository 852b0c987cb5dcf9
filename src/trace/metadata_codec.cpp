#include "trace/metadata_codec.h"

#include <nlohmann/json.hpp>

#include "trace/column.h"

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& out, const std::optional<Value>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<Value>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<Value>());
  }
};

namespace accelscope::trace {

// The member names below are the keys in the file.
NLOHMANN_JSON_SERIALIZE_ENUM(Ending, {{Ending::killed, "killed"},
                                      {Ending::running, "running"},
                                      {Ending::exit, "exit"},
                                      {Ending::exec, "exec"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PoolInfo, id, name, device, host_memory, bypass,
                                                family, parent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Component, name, version, path, lacks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Launch, pid, time, obstacle, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProcessInfo, pid, parent_pid, name, forked,
                                                start_time, ending, exit_status, has_holes, pools,
                                                components, launches, notes, host_name, rank,
                                                local_rank, world_size, launcher)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Session, writer, program, working_directory,
                                                host_name, start_unix_ns, host, memory_limit,
                                                machine_memory, own_paths, run_pid, obstacle,
                                                exit_status, signal, oom_kills, oom_suspects,
                                                images, clock_error_ns, max_size, needed_size,
                                                trimmed_until, dropped_images, dropped_images_until)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Trailer, events, losses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, events, tick, streams)

namespace {

using Json = nlohmann::json;

std::string to_cbor(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

/// The parser recurses once per level, so a hostile file must be stopped before the stack is.
class ShallowBuilder : public nlohmann::detail::json_sax_dom_parser<Json> {
 public:
  using json_sax_dom_parser::json_sax_dom_parser;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the parser is a template.
  bool start_object(std::size_t size) { return enter() && json_sax_dom_parser::start_object(size); }
  bool start_array(std::size_t size) { return enter() && json_sax_dom_parser::start_array(size); }
  bool end_object() { return leave() && json_sax_dom_parser::end_object(); }
  bool end_array() { return leave() && json_sax_dom_parser::end_array(); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool enter() { return ++depth_ <= 32; }
  bool leave() { return --depth_ >= 0; }

  int depth_ = 0;
};

/// The parser also recurses for a string that comes in parts, and tells no builder. We write none.
bool has_only_whole_strings(std::string_view cbor) {
  constexpr unsigned number_follows = 24;
  constexpr unsigned indefinite = 31;
  while (!cbor.empty()) {
    const auto head = static_cast<unsigned char>(cbor.front());
    const bool is_string = head >> 5U == 2 || head >> 5U == 3;
    const unsigned size = head & 31U;
    if (is_string && size == indefinite) return false;
    const bool is_wide = size >= number_follows && size < number_follows + 4;
    const std::string_view digits = cbor.substr(1, is_wide ? 1U << (size - number_follows) : 0);
    std::uint64_t length = is_wide ? 0 : size;
    for (const unsigned char digit : digits) length = length << 8U | digit;
    cbor.remove_prefix(1 + digits.size());
    if (is_string) cbor.remove_prefix(std::min(length, cbor.size()));
  }
  return true;
}

}  // namespace

std::string encode(const Session& session) { return to_cbor(session); }
std::string encode(const ProcessInfo& process) { return to_cbor(process); }
std::string encode(const Trailer& trailer) { return to_cbor(trailer); }
std::string encode(const Progress& progress) { return to_cbor(progress); }

std::string encode(const Checkpoint& checkpoint) {
  ByteWriter out;
  out.varint(checkpoint.events);
  out.varint(checkpoint.time);
  out.text(checkpoint.state);
  return std::string(out.bytes());
}

std::optional<Checkpoint> decode_checkpoint(std::string_view payload) {
  ByteReader in(payload);
  Checkpoint checkpoint{in.varint(), in.varint(), std::string(in.text())};
  if (in.failed()) return std::nullopt;
  return checkpoint;
}

template <class Metadata>
std::optional<Metadata> decode(std::string_view payload) {
  if (!has_only_whole_strings(payload)) return std::nullopt;
  try {
    Json value;
    ShallowBuilder builder(value);
    if (!Json::sax_parse(payload, &builder, Json::input_format_t::cbor)) return std::nullopt;
    return value.get<Metadata>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

template std::optional<Session> decode(std::string_view);
template std::optional<ProcessInfo> decode(std::string_view);
template std::optional<Trailer> decode(std::string_view);
template std::optional<Progress> decode(std::string_view);

}  // namespace accelscope::trace
