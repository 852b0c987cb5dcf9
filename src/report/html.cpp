#include "report/html.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <numeric>
#include <set>

#include "report/abridge.h"
#include "report/html_history.h"
#include "report/html_template.h"
#include "report/html_values.h"
#include "report/job.h"
#include "report/json.h"
#include "serving/summary.h"

namespace accelscope::report {
namespace {

using memory::ProcessSummary;

// As they are in the page. With the template and the extras they stay under 10 MB.
constexpr std::size_t report_bytes = 2'000'000;
constexpr std::size_t history_bytes = 6'000'000;

/// What a browser parses in a fraction of a second.
constexpr std::size_t most_json_bytes = 16'000'000;

/// Tried in turn until one fits.
constexpr std::array<Limits, 4> limits{
    {{1000, 1000, 2000}, {250, 500, 1000}, {50, 200, 200}, {10, 50, 0}}};

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  std::uint32_t bits = 0;
  unsigned count = 0;
  for (const char byte : bytes) {
    bits = bits << 8U | static_cast<unsigned char>(byte);
    for (count += 8; count >= 6; count -= 6) text += digits[bits >> (count - 6) & 63U];
  }
  if (count != 0) text += digits[bits << (6 - count) & 63U];
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

/// Nothing that a trace supplies is in the page as it stands, so none of it can be markup.
std::string data_element(std::string_view id, std::string_view json) {
  uLongf size = compressBound(json.size());
  std::string deflated(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(deflated.data()), &size,
               reinterpret_cast<const Bytef*>(json.data()), json.size()) != Z_OK) {
    throw std::bad_alloc();  // With that much room, it has no other way to fail.
  }
  deflated.resize(size);
  return fmt::format("<script type=\"text/plain\" id=\"{}\">{}</script>\n", id, base64(deflated));
}

std::string report_element(const Report& report, std::vector<std::string>& omissions) {
  std::string element;
  for (const Limits& each : limits) {
    Abridged abridged = abridge(report, each);
    const std::string json = to_json(abridged.report);
    if (json.size() > most_json_bytes && &each != &limits.back()) continue;
    element = data_element("report", json);
    omissions = std::move(abridged.omissions);
    if (element.size() <= report_bytes) break;
  }
  return element;
}

/// Gives up instants, but never the peak, until it fits `share` or has few left.
std::string history_element(std::size_t process, memory::History history, std::size_t share) {
  constexpr std::size_t fewest_instants = 128;
  for (std::size_t instants = 4096;; instants /= 2) {
    for (memory::PoolHistory& pool : history.pools) thin_out(pool.instants, instants, SIZE_MAX);
    const std::string json = history_json(history);
    std::string element = data_element(fmt::format("history-{}", process), json);
    if ((element.size() <= share && json.size() <= most_json_bytes) || instants == fewest_instants)
      return element;
  }
}

/// Those with a history: ranks that differ, then those with findings, then the largest.
std::vector<std::size_t> by_interest(const Report& report) {
  const auto processes = report.processes();
  std::set<std::optional<std::int32_t>> odd_ranks;
  if (report.job) {
    for (const Difference& each : report.job->differences) odd_ranks.insert(each.furthest_rank);
  }
  std::vector<std::size_t> order(processes.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t index) {
    return !processes[index]->history || processes[index]->history->pools.empty();
  });
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) {
    const ProcessSummary& process = *processes[index];
    std::uint64_t work = 0;
    for (const auto& pool : process.pools) work = std::max(work, pool.peak_work_bytes);
    return std::tuple(odd_ranks.contains(process.info.rank), !process.findings.empty(), work);
  });
  return order;
}

std::string history_elements(const Report& report, std::vector<std::string>& omissions) {
  const auto processes = report.processes();
  const std::vector<std::size_t> order = by_interest(report);
  std::string elements;
  for (std::size_t done = 0; done < order.size(); ++done) {
    // Most of a long list are small, such as data loaders, so the first get more than a fair share.
    const std::size_t room = history_bytes - elements.size();
    const std::size_t share = room / std::min(order.size() - done, 8 + done);
    const std::string element =
        history_element(order[done], *processes[order[done]]->history, share);
    if (element.size() > room) {
      omissions.push_back(fmt::format(
          "this page has room for the timelines of {} of {}; report on fewer traces to see others",
          format_count(done), count_of(order.size(), "process")));
      break;
    }
    elements += element;
  }
  return elements;
}

std::string samples_json(const serving::Summary* server) {
  const auto sample_of = [](const serving::Metric& metric) {
    return json_list(metric.sample, [](double time) { return fmt::format("{:.4g}", time / 1e6); });
  };
  return fmt::format(R"({{"ttft_ms":{},"tpot_ms":{},"e2e_ms":{}}})", sample_of(server->ttft),
                     sample_of(server->tpot), sample_of(server->e2e));
}

std::string extras_json(const Report& report, const std::vector<std::string>& omissions) {
  std::vector<std::size_t> traces;
  std::vector<std::uint64_t> work_bytes;
  std::vector<const serving::Summary*> servers;
  for (std::size_t index = 0; index < report.traces.size(); ++index) {
    if (report.traces[index].serving) servers.push_back(report.traces[index].serving.get());
    for (const ProcessSummary& process : report.traces[index].processes) {
      traces.push_back(index);
      for (const auto& pool : process.pools) work_bytes.push_back(pool.peak_work_bytes);
    }
  }
  return fmt::format(
      R"({{"version":"{}","omissions":{},"traces":{},"work_bytes":{},"samples":{}}})",
      ACCELSCOPE_VERSION, json_list(omissions, json_string), json_list(traces, std::identity()),
      json_list(work_bytes, std::identity()), json_list(servers, samples_json));
}

}  // namespace

std::string to_html(const Report& report) {
  std::vector<std::string> omissions;
  std::string data = report_element(report, omissions);
  data += history_elements(report, omissions);
  data += data_element("extras", extras_json(report, omissions));
  constexpr std::string_view marker = "<!--data-->\n";
  std::string page(html_template());
  return page.replace(page.find(marker), marker.size(), data);
}

}  // namespace accelscope::report
