#include "formats/tables/finding_rows.h"

#include "formats/json_text.h"

namespace accelscope::formats::tables {
namespace {

// Bytes that are not UTF-8 are escaped first, so that the JSON escapes their backslashes in turn.

std::string list_json(const std::vector<std::string>& texts) {
  std::string json;
  for (const std::string& text : texts) {
    json += json.empty() ? '[' : ',';
    append_json(json, valid_utf8(text));
  }
  return json.empty() ? json : json + ']';
}

std::string evidence_json(const std::vector<Evidence>& evidence) {
  std::string json;
  for (const auto& [name, value] : evidence) {
    json += json.empty() ? '{' : ',';
    append_json(json, valid_utf8(name));
    json += ':';
    if (const auto* integer = std::get_if<std::int64_t>(&value)) append_json(json, *integer);
    if (const auto* real = std::get_if<double>(&value)) append_json(json, *real);
    if (const auto* text = std::get_if<std::string>(&value)) append_json(json, valid_utf8(*text));
  }
  return json.empty() ? json : json + '}';
}

std::string ranks_json(const std::vector<std::int32_t>& ranks) {
  std::string json;
  if (!ranks.empty()) append_json_list(json, std::vector<Scalar>(ranks.begin(), ranks.end()));
  return json;
}

void write_stack(Rows& rows, std::uint64_t finding, std::size_t related, std::string_view role,
                 const Origin& origin) {
  for (std::size_t depth = 0; depth < origin.stack.size(); ++depth) {
    const Frame& frame = origin.stack[depth];
    rows.add<table("finding_frames")>(finding, related, role, depth, frame.function, frame.file,
                                      nonzero(frame.line), frame.module);
  }
}

}  // namespace

void write_finding(Rows& rows, std::uint64_t id, const Finding& finding, const Finder& finder) {
  const Window window = finding.window.value_or(Window{});
  const bool has_window = finding.window && finder.process != 0;
  const Frame where = finding.origin.where.value_or(Frame{});
  rows.add<table("findings")>(
      id, name_of(finding.kind), name_of(finding.severity), finding.message, finding.help,
      finding.count, finding.bytes, nonzero(finder.process), nonzero(finding.pid), finding.pool,
      only_if(!finding.pool.empty(), finding.device), finding.kernel, where.file,
      nonzero(where.line), where.function, finding.holder.path, list_json(finding.details),
      evidence_json(finding.evidence), list_json(finding.requests), ranks_json(finding.ranks),
      only_if(has_window, finder.start_unix_ns + window.begin),
      only_if(has_window, finder.start_unix_ns + window.end));
  write_stack(rows, id, 0, "", finding.origin);
  std::size_t number = 0;
  for (const auto& [role, origin] : finding.related) write_stack(rows, id, ++number, role, origin);
}

}  // namespace accelscope::formats::tables
