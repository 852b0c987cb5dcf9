#include "formats/tables/serving_rows.h"

#include "serving/request.h"

namespace accelscope::formats::tables {
namespace {

using serving::Time;

template <class Nanoseconds>
std::optional<double> milliseconds(std::optional<Nanoseconds> time) {
  return only_if(time.has_value(), static_cast<double>(time.value_or(0)) / 1e6);
}

std::optional<double> milliseconds(Time time) { return milliseconds(nonzero(time)); }

std::optional<std::uint64_t> unix_time(Time time, const TraceKeys& trace) {
  return only_if(time != serving::never, trace.start_unix_ns + time);
}

std::optional<std::uint64_t> process_id(const serving::Observations* process,
                                        const TraceKeys& trace) {
  if (process == nullptr) return std::nullopt;
  const auto found = trace.process_by_pid.find(process->pid);
  if (found == trace.process_by_pid.end()) return std::nullopt;
  return found->second;
}

std::string_view name_of(serving::Blocker blocker) {
  constexpr std::array<std::string_view, 5> names{"", "kv", "batch-size", "token-budget",
                                                  "unknown"};
  return names.at(static_cast<std::size_t>(blocker));
}

void write_request(Rows& rows, std::uint64_t id, const serving::Request& request,
                   const TraceKeys& trace) {
  rows.add<table("requests")>(
      id, trace.id, process_id(request.scheduler, trace), request.id, request.parent_id,
      name_of(request.status), request.finish_reason, request.partial,
      unix_time(request.time.begin, trace), unix_time(request.time.end, trace),
      request.tokens.input, request.tokens.output, request.tokens.cached, request.cache_hit_rate,
      milliseconds(request.ttft), milliseconds(request.tpot), milliseconds(request.e2e),
      milliseconds(request.mean_itl), milliseconds(request.max_itl), request.retractions,
      request.kv_peak_tokens);
  for (std::size_t phase = 0; phase < request.phases.size(); ++phase) {
    if (const auto length = milliseconds(request.phases.at(phase)))
      rows.add<table("request_phases")>(id, serving::phase_names.at(phase), length);
  }
  for (const serving::Wait& wait : request.waits) {
    rows.add<table("request_waits")>(id, name_of(wait.phase), name_of(wait.reason),
                                     unix_time(wait.time.begin, trace),
                                     unix_time(wait.time.end, trace));
  }
}

}  // namespace

void write_serving(Rows& rows, const serving::Summary& summary, const TraceKeys& trace,
                   std::uint64_t& last_request) {
  for (std::size_t row = 0; row < summary.requests.size(); ++row)
    write_request(rows, ++last_request, serving::request_at(summary, row), trace);
  for (const serving::Observations& process : summary.processes) {
    const auto id = process_id(&process, trace);
    for (const serving::Batch& batch : process.batches) {
      rows.add<table("batches")>(id, unix_time(batch.forming.begin, trace),
                                 unix_time(batch.forming.end, trace), name_of(batch.type),
                                 batch.size, name_of(batch.blocker));
    }
    for (const serving::Step& step : process.steps) {
      rows.add<table("model_runs")>(id, unix_time(step.time.begin, trace),
                                    unix_time(step.time.end, trace), name_of(step.type), step.size,
                                    nonzero(step.tokens), milliseconds(step.forward),
                                    milliseconds(step.sample));
    }
  }
}

}  // namespace accelscope::formats::tables
