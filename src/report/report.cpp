#include "report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "report/job.h"

namespace accelscope::report {
namespace {

/// The traces of a job mostly have the same ones.
void add_notes_of_traces(const Report& report, std::vector<std::string>& all) {
  std::map<std::string_view, std::size_t> others;
  for (const TraceSummary& trace : report.traces) {
    for (const std::string& note : trace.notes) ++others[note];
  }
  for (const TraceSummary& trace : report.traces) {
    for (const std::string& note : trace.notes) {
      const std::size_t count = report.comparison ? 1 : std::exchange(others[note], 0);
      if (count == 0) continue;
      const std::string rest = count == 1 ? "" : " and " + count_of(count - 1, "other");
      all.push_back(report.traces.size() == 1 ? note
                                              : fmt::format("{}{}: {}", trace.path, rest, note));
    }
  }
}

}  // namespace

std::string label(const trace::ProcessInfo& process) {
  if (process.pid == 0) return process.name;
  const std::string rank = process.rank ? fmt::format("rank {}, ", *process.rank) : "";
  return fmt::format("{} ({}pid {})", process.name, rank, process.pid);
}

bool Report::is_complete() const {
  return losses.empty() && std::ranges::all_of(traces, [](const TraceSummary& trace) {
           return trace.losses.empty();
         });
}

std::vector<std::string> Report::notes() const {
  std::vector<std::string> all = losses;
  for (const TraceSummary& trace : traces) {
    for (const std::string& loss : trace.losses) {
      all.push_back(traces.size() == 1 ? loss : fmt::format("{}: {}", trace.path, loss));
    }
  }
  if (job) std::ranges::copy(job->notes, std::back_inserter(all));
  add_notes_of_traces(*this, all);
  const auto everyone = processes();
  std::vector<std::string_view> order;
  std::map<std::string_view, std::vector<const trace::ProcessInfo*>> owners;
  for (const memory::ProcessSummary* process : everyone) {
    for (const std::string& note : process->info.notes) {
      if (!owners.contains(note)) order.emplace_back(note);
      owners[note].push_back(&process->info);
    }
  }
  for (const std::string_view note : order) {
    const auto& of = owners[note];
    if (of.size() == everyone.size()) {
      all.emplace_back(note);
    } else {
      const std::string others = of.size() == 1 ? "" : " and " + count_of(of.size() - 1, "other");
      all.push_back(fmt::format("{}{}: {}", label(*of.front()), others, note));
    }
  }
  return all;
}

std::vector<const memory::ProcessSummary*> Report::processes() const {
  std::vector<const memory::ProcessSummary*> all;
  for (const TraceSummary& trace : traces) {
    for (const memory::ProcessSummary& process : trace.processes) all.push_back(&process);
  }
  return all;
}

std::vector<const Finding*> Report::findings() const {
  std::vector<const Finding*> all;
  for (const memory::ProcessSummary* process : processes()) {
    for (const Finding& finding : process->findings) all.push_back(&finding);
  }
  // Errors stay in the order they occurred, since the first often causes the rest.
  std::ranges::stable_sort(all, {}, [](const Finding* finding) {
    const bool by_size = finding->severity != Severity::error;
    const std::uint64_t bytes =
        finding->growth ? finding->growth->total_bytes : finding->bytes.value_or(0);
    return std::pair(finding->severity, by_size ? ~bytes : 0);
  });
  return all;
}

}  // namespace accelscope::report
