#include "report/json_job.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/job.h"

namespace accelscope::report {
namespace {

using Json = nlohmann::ordered_json;

Json text_or_null(std::string_view value) {
  return value.empty() ? Json() : Json(valid_utf8(value));
}

Json or_null(const std::optional<std::uint64_t>& value) { return value ? Json(*value) : Json(); }

Json peaks_json(const PeakSpread& peaks) {
  return {{"pool", valid_utf8(peaks.pool)}, {"least_bytes", peaks.least},
          {"least_rank", peaks.least_rank}, {"median_bytes", peaks.median},
          {"most_bytes", peaks.most},       {"most_rank", peaks.most_rank}};
}

Json difference_json(const Difference& difference, Json where) {
  constexpr std::array kinds{"ending", "peak", "finding", "steps"};
  return {{"kind", kinds.at(static_cast<std::size_t>(difference.kind))},
          {"ranks", difference.ranks},
          {"rank", difference.furthest_rank},
          {"message", valid_utf8(difference.message)},
          {"pool", text_or_null(difference.pool)},
          {"bytes", or_null(difference.bytes)},
          {"median_bytes", or_null(difference.median_bytes)},
          {"where", std::move(where)},
          {"where_bytes", or_null(difference.where_bytes)}};
}

}  // namespace

Json job_json(const Report& report, FrameWriter frame_json) {
  if (!report.job) return {};
  const Job& job = *report.job;
  Json object{
      {"launcher", text_or_null(job.launcher)},
      {"world_size", job.world_size == 0 ? Json() : Json(job.world_size)},
      {"missing_ranks", job.missing},
      {"max_clock_offset_ms",
       job.clock_offset_ns ? Json(static_cast<double>(*job.clock_offset_ns) / 1e6) : Json()}};
  for (const char* key : {"hosts", "ranks", "peaks", "differences"}) object[key] = Json::array();
  for (const std::string& host : job.hosts) object["hosts"].push_back(valid_utf8(host));
  for (const auto& [number, host, process] : job.ranks) {
    object["ranks"].push_back(
        {{"rank", number}, {"host_name", text_or_null(host)}, {"process", process}});
  }
  for (const PeakSpread& peaks : job.peaks) object["peaks"].push_back(peaks_json(peaks));
  for (const Difference& difference : job.differences) {
    object["differences"].push_back(
        difference_json(difference, difference.where ? frame_json(*difference.where) : Json()));
  }
  return object;
}

}  // namespace accelscope::report
