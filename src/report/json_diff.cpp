#include "report/json_diff.h"

#include <nlohmann/json.hpp>

#include <array>

#include "base/text.h"
#include "memory/comparison.h"
#include "report/json_serving.h"

namespace accelscope::report {
namespace {

using Json = nlohmann::ordered_json;
using memory::Change;

Json name_json(std::string_view name) { return name.empty() ? Json() : Json(valid_utf8(name)); }
Json sides_json(const Change& change) { return {{"a", change.before}, {"b", change.after}}; }
Json row_json(std::optional<std::size_t> row) { return row ? Json(*row) : Json(); }

Json overlap_json(const memory::Overlap& overlap) {
  Json object = sides_json(overlap.count);
  object["matched"] = overlap.matched;
  return object;
}

Json named_json(const std::vector<memory::NamedChange>& changes) {
  Json array = Json::array();
  for (const auto& [name, live, peak] : changes) {
    array.push_back({{"name", name_json(name)},
                     {"peak_bytes", sides_json(peak)},
                     {"live_bytes", sides_json(live)}});
  }
  return array;
}

Json site_json(const memory::SiteChange& site, FrameWriter frame_json) {
  constexpr std::array kinds{"line", "segments", "arenas", "libraries"};
  const auto where_json = [&](const std::optional<Origin>& origin) {
    return origin && origin->where ? frame_json(*origin->where) : Json();
  };
  const Origin& origin = site.after ? *site.after : *site.before;
  return {{"kind", kinds.at(static_cast<std::size_t>(site.kind))},
          {"where", {{"a", where_json(site.before)}, {"b", where_json(site.after)}}},
          {"library", origin.library ? frame_json(*origin.library) : Json()},
          {"operator", name_json(origin.operator_name)},
          {"peak_bytes", sides_json(site.peak)},
          {"live_bytes", sides_json(site.live)},
          {"live_blocks", sides_json(site.blocks)}};
}

Json sequence_json(const memory::SequenceChange& sequence, FrameWriter frame_json) {
  constexpr std::array kinds{"added", "removed", "resized"};
  Json object = overlap_json({sequence.length, sequence.aligned});
  object["truncated"] = sequence.truncated;
  object["edits"] = Json::array();
  for (const memory::Edit& edit : sequence.edits) {
    object["edits"].push_back({{"kind", kinds.at(static_cast<std::size_t>(edit.kind))},
                               {"operator", name_json(edit.operator_name)},
                               {"where", edit.where ? frame_json(*edit.where) : Json()},
                               {"count", edit.count},
                               {"bytes", sides_json(edit.bytes)},
                               {"position", sides_json(edit.position)},
                               {"follows", name_json(edit.follows)}});
  }
  return object;
}

Json pool_json(const memory::PoolChange& pool, FrameWriter frame_json) {
  Json sites = Json::array();
  for (const memory::SiteChange& site : pool.sites) sites.push_back(site_json(site, frame_json));
  return {{"pool", name_json(pool.name)},
          {"device", pool.device},
          {"process", {{"a", row_json(pool.process.before)}, {"b", row_json(pool.process.after)}}},
          {"peak_bytes", sides_json(pool.peak)},
          {"live_bytes", sides_json(pool.live)},
          {"sites", std::move(sites)},
          {"roles", named_json(pool.roles)},
          {"operators", named_json(pool.operators)},
          {"sequence", sequence_json(pool.sequence, frame_json)}};
}

}  // namespace

Json diff_json(const Report& report, FrameWriter frame_json) {
  if (!report.comparison) return nullptr;
  Json pools = Json::array();
  for (const memory::PoolChange& pool : report.comparison->pools)
    pools.push_back(pool_json(pool, frame_json));
  return {{"processes", overlap_json(report.comparison->processes)},
          {"sites", overlap_json(report.comparison->sites)},
          {"pools", std::move(pools)},
          {"stages", Json::parse(stage_changes_json(report))}};
}

}  // namespace accelscope::report
