#include "report/json_serving.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <set>
#include <utility>

#include "base/text.h"
#include "serving/comparison.h"
#include "serving/request.h"

namespace accelscope::report {
namespace {

using namespace serving;

constexpr double per_millisecond = 1e6;
constexpr std::size_t most_timelines = 1000;
constexpr std::size_t most_segments = 100;

/// Writes JSON as it goes.
class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  Writer& key(std::string_view name) {
    value(name);
    out_ += ": ";
    follows_ = false;
    return *this;
  }

  void value(std::nullopt_t /*nothing*/) { word("null"); }
  void value(std::integral auto number) { word(number); }
  void value(std::floating_point auto number) {
    std::isfinite(number) ? word(number) : word("null");
  }
  void value(const std::string& text) { value(std::string_view(text)); }

  void value(std::string_view text) {
    word('"');
    for (const char letter : valid_utf8(text)) {
      if (static_cast<unsigned char>(letter) < ' ' || letter == '"' || letter == '\\') {
        fmt::format_to(std::back_inserter(out_), "\\u{:04x}", static_cast<int>(letter));
      } else {
        out_ += letter;
      }
    }
    out_ += '"';
  }

  template <class Value>
  void value(const std::optional<Value>& known) {
    known ? value(*known) : value(std::nullopt);
  }

  void text_or_null(std::string_view text) { text.empty() ? value(std::nullopt) : value(text); }

  void milliseconds(Time nanoseconds) { value(static_cast<double>(nanoseconds) / per_millisecond); }

  template <class Number>
  void milliseconds(const std::optional<Number>& nanoseconds) {
    nanoseconds ? value(static_cast<double>(*nanoseconds) / per_millisecond) : value(std::nullopt);
  }

  void object(auto write) { enclose('{', write, '}'); }

  void array(const auto& items, auto write) {
    enclose(
        '[',
        [&] {
          for (const auto& item : items) write(item);
        },
        ']');
  }

  void objects(const auto& items, auto write) {
    array(items, [&](const auto& item) {
      if (follows_) out_ += ",\n ";
      follows_ = false;
      object([&] { write(item); });
    });
  }

 private:
  void word(const auto& plain) {
    if (std::exchange(follows_, true)) out_ += ", ";
    fmt::format_to(std::back_inserter(out_), "{}", plain);
  }

  void enclose(char open, auto write, char close) {
    word(open);
    follows_ = false;
    write();
    out_ += close;
    follows_ = true;
  }

  std::string& out_;
  bool follows_ = false;
};

void write_distribution(Writer& json, const std::optional<Distribution>& values, double unit = 1) {
  if (!values) return json.value(std::nullopt);
  json.object([&] {
    json.key("count").value(values->count);
    for (const auto& [name, figure] : {std::pair("mean", values->mean),
                                       {"min", values->min},
                                       {"p50", values->p50},
                                       {"p90", values->p90},
                                       {"p99", values->p99},
                                       {"max", values->max}}) {
      json.key(name).value(figure / unit);
    }
  });
}

void write_interval(Writer& json, Interval time) {
  json.key("begin_ms").milliseconds(time.exists() ? std::optional(time.begin) : std::nullopt);
  json.key("end_ms").milliseconds(time.exists() ? std::optional(time.end) : std::nullopt);
}

void write_phases(Writer& json, const PhaseTimes& phases) {
  json.key("phases_ms").object([&] {
    for (std::size_t phase = 0; phase < phases.size(); ++phase) {
      if (phases.at(phase) != 0) json.key(phase_names.at(phase)).milliseconds(phases.at(phase));
    }
  });
}

void write_type(Writer& json, BatchType type) {
  json.key("batch_type").text_or_null(type == BatchType::unknown ? "" : name_of(type));
}

void write_request(Writer& json, const Request& request) {
  json.key("id").value(request.id);
  json.key("parent_id").text_or_null(request.parent_id);
  json.key("status").value(name_of(request.status));
  json.key("finish_reason").text_or_null(request.finish_reason);
  json.key("partial").value(request.partial);
  json.key("scheduler")
      .value(request.scheduler != nullptr ? std::optional(request.scheduler->pid) : std::nullopt);
  write_interval(json, request.time);
  json.key("input_tokens").value(request.tokens.input);
  json.key("output_tokens").value(request.tokens.output);
  json.key("cached_tokens").value(request.tokens.cached);
  json.key("cache_hit_rate").value(request.cache_hit_rate);
  json.key("ttft_ms").milliseconds(request.ttft);
  json.key("tpot_ms").milliseconds(request.tpot);
  json.key("itl_ms").milliseconds(request.mean_itl);
  json.key("max_itl_ms").milliseconds(request.max_itl);
  json.key("e2e_ms").milliseconds(request.e2e);
  json.key("retractions").value(request.retractions);
  json.key("kv_allocated_tokens").value(request.kv_allocated_tokens);
  json.key("kv_peak_tokens").value(request.kv_peak_tokens);
  write_phases(json, request.phases);
  json.key("waits").array(request.waits, [&](const Wait& wait) {
    json.object([&] {
      json.key("phase").value(name_of(wait.phase));
      json.key("reason").value(name_of(wait.reason));
      write_interval(json, wait.time);
    });
  });
  json.key("spans_ms").object([&] {
    for (const auto& [name, total] : request.spans) json.key(name).milliseconds(total);
  });
}

void write_timeline(Writer& json, const std::vector<Segment>& timeline) {
  json.array(timeline, [&](const Segment& segment) {
    json.object([&] {
      json.key("phase").value(name_of(segment.phase));
      write_interval(json, segment.time);
    });
  });
}

/// All, or the slowest and as many others from all over the run.
std::set<std::size_t> choose(const Summary& summary, std::size_t most) {
  const std::size_t count = summary.requests.size();
  const std::size_t slow = count <= most ? 0 : std::min(most / 2, summary.slowest.size());
  std::set<std::size_t> rows(summary.slowest.begin(),
                             summary.slowest.begin() + static_cast<std::ptrdiff_t>(slow));
  const std::size_t others = std::min(count, most - slow);
  for (std::size_t index = 0; index < others; ++index) rows.insert(index * count / others);
  return rows;
}

struct Listed {
  std::size_t trace;
  std::size_t row;
  bool with_timeline;
};

std::vector<Listed> list_requests(const Report& report) {
  const auto servers = static_cast<std::size_t>(std::ranges::count_if(
      report.traces, [](const TraceSummary& trace) { return trace.serving != nullptr; }));
  std::vector<Listed> listed;
  for (std::size_t trace = 0; trace < report.traces.size(); ++trace) {
    const Summary* summary = report.traces[trace].serving.get();
    if (summary == nullptr) continue;
    if (report.requests.id) {
      for (const std::size_t row : find_requests(*summary, *report.requests.id))
        listed.push_back({trace, row, true});
    } else if (report.requests.most != SIZE_MAX) {
      for (const std::size_t row : choose(*summary, report.requests.most / servers))
        listed.push_back({trace, row, true});
    } else {
      const std::set<std::size_t> detailed = choose(*summary, most_timelines);
      for (std::size_t row = 0; row < summary->requests.size(); ++row)
        listed.push_back({trace, row, detailed.contains(row)});
    }
  }
  return listed;
}

void write_stage(Writer& json, const StageSummary& stage) {
  json.key("name").value(stage.name);
  json.key("domain").text_or_null(stage.domain);
  write_type(json, stage.type);
  json.key("count").value(stage.count);
  write_distribution(json.key("duration_ms"), stage.duration, per_millisecond);
  if (!stage.last_value) return json.key("value").value(std::nullopt);
  json.key("value").object([&] {
    json.key("last").value(stage.last_value);
    json.key("min").value(stage.min_value);
    json.key("max").value(stage.max_value);
  });
}

void write_kv(Writer& json, const std::optional<KvUse>& kv) {
  if (!kv) return json.value(std::nullopt);
  json.object([&] {
    json.key("total_tokens").value(kv->total_tokens);
    json.key("mean_use").value(kv->mean);
    json.key("peak_use").value(kv->peak);
    json.key("cached_tokens").value(kv->cached_tokens);
    json.key("leaked_tokens").value(kv->leaked_tokens);
  });
}

void write_scheduler(Writer& json, const Scheduler& scheduler, const Observations& seen) {
  json.key("pid").value(seen.pid);
  json.key("replica").value(seen.replica);
  json.key("requests").value(scheduler.requests);
  json.key("batches").value(seen.batches.size());
  json.key("retractions").value(scheduler.retractions);
  json.key("max_batch_size").value(seen.max_batch_size);
  write_distribution(json.key("prefill_batch_size"), scheduler.prefill_batch_size);
  write_distribution(json.key("decode_batch_size"), scheduler.decode_batch_size);
  write_distribution(json.key("queue_depth"), scheduler.queue_depth);
  write_distribution(json.key("step_gap_ms"), scheduler.step_gap, per_millisecond);
  write_kv(json.key("kv"), scheduler.kv);
  json.key("series").object([&] {
    const Series& series = scheduler.series;
    json.key("begin_ms").milliseconds(series.begin);
    json.key("step_ms").milliseconds(series.step);
    const auto write = [&](std::optional<double> value) {
      json.value(value ? std::optional(std::round(*value * 1e4) / 1e4) : std::nullopt);
    };
    json.key("queue").array(series.queue, write);
    json.key("batch_size").array(series.batch_size, write);
    json.key("kv_use").array(series.kv_use, write);
  });
}

void write_server(Writer& json, const Summary& summary) {
  json.key("framework").text_or_null(summary.framework);
  json.key("requests").value(summary.requests.size());
  for (std::size_t status = 0; status < status_names.size(); ++status)
    json.key(status_names.at(status)).value(summary.statuses.at(status));
  write_interval(json, summary.time);
  json.key("busy_ms").milliseconds(summary.busy_time);
  json.key("input_tokens").value(summary.input_tokens);
  json.key("output_tokens").value(summary.output_tokens);
  json.key("cache_hit_rate").value(summary.cache_hit_rate);
  json.key("requests_per_s").value(summary.rate_of(summary.count_of(Status::finished)));
  json.key("input_tokens_per_s").value(summary.rate_of(summary.input_tokens));
  json.key("output_tokens_per_s").value(summary.rate_of(summary.output_tokens));
  write_distribution(json.key("ttft_ms"), summary.ttft.distribution, per_millisecond);
  write_distribution(json.key("tpot_ms"), summary.tpot.distribution, per_millisecond);
  write_distribution(json.key("itl_ms"), summary.itl, per_millisecond);
  write_distribution(json.key("e2e_ms"), summary.e2e.distribution, per_millisecond);
  write_phases(json, summary.phases);
  json.key("stages").objects(summary.stages,
                             [&](const StageSummary& stage) { write_stage(json, stage); });
  json.key("schedulers").objects(summary.schedulers, [&](const Scheduler& scheduler) {
    write_scheduler(json, scheduler, summary.processes[scheduler.process]);
  });
}

}  // namespace

void append_serving_json(std::string& out, const Report& report) {
  Writer json(out);
  std::vector<std::size_t> servers;
  std::map<std::string, std::uint64_t> points;
  for (std::size_t trace = 0; trace < report.traces.size(); ++trace) {
    if (!report.traces[trace].serving) continue;
    servers.push_back(trace);
    for (const auto& [name, count] : report.traces[trace].serving->points)
      points[valid_utf8(name)] += count;
  }
  if (servers.empty()) return json.value(std::nullopt);
  json.object([&] {
    json.key("points").object([&] {
      for (const auto& [name, count] : points) json.key(name).value(count);
    });
    json.key("servers").objects(servers, [&](std::size_t trace) {
      json.key("trace").value(trace);
      write_server(json, *report.traces[trace].serving);
    });
    json.key("requests").objects(list_requests(report), [&](const Listed& listed) {
      const Request request = request_at(*report.traces[listed.trace].serving, listed.row,
                                         Timeline{listed.with_timeline});
      write_request(json, request);
      json.key("trace").value(listed.trace);
      if (!listed.with_timeline) return json.key("timeline").value(std::nullopt);
      write_timeline(json.key("timeline"),
                     coarsen(request.timeline, report.requests.id ? SIZE_MAX : most_segments));
    });
  });
}

std::string stage_changes_json(const Report& report) {
  std::string out;
  Writer json(out);
  json.objects(compare(report.traces[0].serving.get(), report.traces[1].serving.get()),
               [&](const StageChange& change) {
                 json.key("name").value(change.name);
                 write_type(json, change.type);
                 json.key("kind").value(std::string_view(change.is_latency ? "latency" : "stage"));
                 json.key("verdict").value(name_of(change.verdict));
                 json.key("noise").value(change.noise);
                 json.key("duration_ms").object([&] {
                   write_distribution(json.key("a"), change.before, per_millisecond);
                   write_distribution(json.key("b"), change.after, per_millisecond);
                 });
               });
  return out;
}

}  // namespace accelscope::report
