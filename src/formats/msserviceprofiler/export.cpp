#include "formats/msserviceprofiler/export.h"

#include <algorithm>
#include <array>
#include <map>
#include <queue>
#include <tuple>

#include "formats/msserviceprofiler/batch_rows.h"
#include "serving/request.h"
#include "trace/session.h"

namespace accelscope::formats::msserviceprofiler {
namespace {

using serving::never;
using serving::Phase;

constexpr std::string_view request_header =
    "http_rid,start_datetime,recv_token_size,reply_token_size,execution_time(ms),"
    "queue_wait_time(ms),first_token_latency(ms),cache_hit_rate,start_time(ms)";

constexpr std::string_view forward_header =
    "name,relative_start_time(ms),start_datetime,end_datetime,during_time(ms),bubble_time(ms),"
    "batch_size,batch_type,forward_iter,dp_rank,prof_id,hostname,start_time(ms),end_time(ms)";

/// Nothing unless each of its waits was seen from start to end.
Sheet::Time queue_wait(const serving::Request& request) {
  const auto is_in_queue = [](const serving::Wait& wait) {
    return wait.phase == Phase::queue || wait.phase == Phase::retracted;
  };
  const bool still_waits = request.status == serving::Status::unfinished &&
                           !request.waits.empty() && is_in_queue(request.waits.back()) &&
                           request.waits.back().time.end == request.time.end;
  const bool was_seen_to_join =
      request.arrival || (!request.waits.empty() && request.waits.front().phase == Phase::queue);
  if (request.scheduler == nullptr || !was_seen_to_join || still_waits ||
      request[Phase::unrecorded] != 0) {
    return std::nullopt;
  }
  return request[Phase::queue] + request[Phase::retracted];
}

void write_requests(const serving::Summary& summary, std::uint64_t start_unix_ns, Sheet& sheet) {
  for (std::size_t row = 0; row < summary.requests.size(); ++row) {
    const serving::Request request = serving::request_at(summary, row);
    Sheet::Time arrival = request.arrival;
    if (arrival) *arrival += start_unix_ns;
    sheet.text(request.id).date(arrival).count(request.tokens.input).count(request.tokens.output);
    sheet.milliseconds(request.e2e).milliseconds(queue_wait(request)).milliseconds(request.ttft);
    sheet.share(request.cache_hit_rate).milliseconds(arrival).end_row();
  }
}

struct Runner {
  Worker worker;
  std::vector<Forward> forwards;  ///< In the order they began. There is at least one.
};

void write_forward(const Runner& runner, std::size_t index, serving::Time first, Sheet& sheet) {
  const auto& [time, batch_size, type, follows_pause] = runner.forwards[index];
  const Sheet::Time end = time.end == never ? std::nullopt : Sheet::Time(time.end);
  Sheet::Time bubble;
  if (end && index + 1 < runner.forwards.size() && !runner.forwards[index + 1].follows_pause)
    bubble = serving::Interval{*end, runner.forwards[index + 1].time.begin}.length();
  const Worker& worker = runner.worker;
  sheet.text("forward").milliseconds(time.begin - first).date(time.begin).date(end);
  sheet.milliseconds(end ? Sheet::Time(time.length()) : std::nullopt).milliseconds(bubble);
  sheet.count(batch_size == 0 ? std::nullopt : std::optional(batch_size));
  sheet.text(worker.spelling(type)).count(index + 1).count(worker.replica).text(worker.prof_id);
  sheet.text(worker.host_name).milliseconds(time.begin).milliseconds(end).end_row();
}

/// Merges them by their starts.
void write_forwards(const std::vector<Runner>& runners, Sheet& sheet) {
  using Next = std::tuple<serving::Time, std::size_t, std::size_t>;
  std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
  for (std::size_t runner = 0; runner < runners.size(); ++runner)
    queue.emplace(runners[runner].forwards.front().time.begin, runner, 0);
  std::map<std::string_view, serving::Time> first_of_host;
  while (!queue.empty()) {
    const auto [begin, which, index] = queue.top();
    queue.pop();
    const Runner& runner = runners[which];
    const auto first = first_of_host.try_emplace(runner.worker.host_name, begin).first;
    write_forward(runner, index, first->second, sheet);
    if (index + 1 < runner.forwards.size())
      queue.emplace(runner.forwards[index + 1].time.begin, which, index + 1);
  }
}

class CsvExporter final : public Exporter {
 public:
  explicit CsvExporter(std::unique_ptr<PendingDirectory> directory)
      : directory_(std::move(directory)) {}

  void begin_process(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                     memory::Ledger& /*ledger*/) override {
    process_ = std::make_unique<BatchRows>(process, start_unix_ns, batches_, levels_);
  }

  void add(const trace::Event& event) override { process_->add(event); }

  void end_process() override {
    process_->finish();
    std::vector<Forward>& forwards = process_->forwards;
    std::ranges::stable_sort(forwards, {}, [](const Forward& each) { return each.time.begin; });
    if (!forwards.empty()) runners_.push_back({std::move(process_->worker), std::move(forwards)});
    process_.reset();
  }

  void conclude(const Conclusions& conclusions) override {
    write_forwards(runners_, forwards_);
    for (const Conclusions::Input& input : conclusions.inputs) {
      if (input.serving != nullptr)
        write_requests(*input.serving, input.session->start_unix_ns, requests_);
    }
  }

  Result<> commit() override {
    const std::array sheets{&requests_, &batches_, &levels_, &forwards_};
    if (std::ranges::none_of(sheets, &Sheet::has_rows))
      return fail("there is nothing for serving-csv: no request or batch was recorded");
    for (Sheet* sheet : sheets) {
      if (auto written = sheet->flush(); !written) return written;
      if (!sheet->has_rows())
        notes.push_back(
            fmt::format("{} has only its header: none of its points was recorded", sheet->name()));
    }
    return directory_->commit();
  }

 private:
  std::unique_ptr<PendingDirectory> directory_;
  Sheet requests_{*directory_, "request.csv", request_header};
  Sheet batches_{*directory_, "batch.csv", batch_header};
  Sheet levels_{*directory_, "kvcache.csv", kvcache_header};
  Sheet forwards_{*directory_, "forward.csv", forward_header};
  std::unique_ptr<BatchRows> process_;
  /// A row counts from the first forward of its host, so none is written before all are known.
  std::vector<Runner> runners_;
};

}  // namespace

Result<std::unique_ptr<Exporter>> export_csv(const ExportOptions& options) {
  auto directory = PendingDirectory::create(options.output);
  if (!directory) return fail(directory.error());
  return std::make_unique<CsvExporter>(std::move(*directory));
}

}  // namespace accelscope::formats::msserviceprofiler
