#include "report/html_history.h"

#include <array>

#include "base/text.h"
#include "report/html_values.h"

namespace accelscope::report {
namespace {

using memory::History;
using memory::Instant;
using memory::SegmentMap;

/// A C++ function's name can run to pages, and a generated file's line too.
std::string brief(std::string_view text) {
  constexpr std::size_t longest = 500;
  return text.empty() ? "null" : json_string(shorten(valid_utf8(text), longest));
}

std::string place_json(const History::Place& place) {
  constexpr std::array kinds{"unknown", "own", "library", "operation", "module", "remainder"};
  const Frame& frame = place.frame;
  return fmt::format(R"({{"kind":"{}","function":{},"file":{},"line":{},"source":{},)"
                     R"("language":"{}","module":{},"offset":{}}})",
                     kinds.at(static_cast<std::size_t>(place.kind)), brief(frame.function),
                     brief(frame.file), frame.line, brief(frame.source),
                     frame.python ? "python" : "native", brief(frame.module), frame.module_offset);
}

std::string instant_json(const Instant& instant) {
  std::vector<std::string_view> marks;
  if (instant.is_peak) marks.emplace_back("peak");
  if (instant.is_failure) marks.emplace_back("failure");
  if (instant.is_end) marks.emplace_back("end");
  return fmt::format(R"({{"time_ms":{},"bytes":{},"reserved":{},"marks":{},"changes":{}}})",
                     in_milliseconds(instant.time), instant.bytes, instant.reserved,
                     json_list(marks, json_string),
                     json_list(instant.changes, [](const Instant::Change& change) {
                       return fmt::format("{},{},{}", change.site, change.bytes, change.blocks);
                     }));
}

std::string segment_json(const SegmentMap::Segment& segment) {
  return fmt::format(
      R"({{"address":"{:#x}","bytes":{},"free_bytes":{},"largest_gap":{},"pieces":{}}})",
      segment.address, segment.bytes, segment.free_bytes, segment.largest_gap,
      json_list(segment.pieces, [](const SegmentMap::Piece& piece) {
        return fmt::format("[{},{},{},{},{}]", piece.offset, piece.extent, piece.bytes,
                           piece.blocks, piece.line);
      }));
}

std::string map_json(const SegmentMap& map) {
  constexpr std::array moments{"failure", "peak", "end"};
  return fmt::format(R"({{"moment":"{}","time_ms":{},"reserved":{},"count":{},"bytes":{},)"
                     R"("free_bytes":{},"largest_gap":{},"segments":{}}})",
                     moments.at(static_cast<std::size_t>(map.moment)), in_milliseconds(map.time),
                     map.reserved, map.count, map.bytes, map.free_bytes, map.largest_gap,
                     json_list(map.segments, segment_json));
}

std::string pool_json(const memory::PoolHistory& pool) {
  const auto site_json = [](const memory::PoolHistory::Site& site) {
    return fmt::format(R"([{},{},"{}"])", site.node, site.line, name_of(site.role));
  };
  return fmt::format(R"({{"pool":{},"device":{},"sites":{},"instants":{},"maps":{}}})",
                     json_string(pool.name), pool.device, json_list(pool.sites, site_json),
                     json_list(pool.instants, instant_json), json_list(pool.maps, map_json));
}

}  // namespace

std::string history_json(const History& history) {
  const auto node_json = [](const History::Node& node) {
    return fmt::format("[{},{}]", node.parent, node.place);
  };
  const auto step_json = [](const History::StepEnd& end) {
    return fmt::format("[{},{}]", end.step, in_milliseconds(end.time));
  };
  return fmt::format(R"({{"places":{},"nodes":{},"steps":{},"pools":{}}})",
                     json_list(history.places, place_json), json_list(history.nodes, node_json),
                     json_list(history.steps, step_json), json_list(history.pools, pool_json));
}

}  // namespace accelscope::report
