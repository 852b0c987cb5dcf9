#include "cli/serving.h"

#include <algorithm>

#include "base/text.h"
#include "serving/comparison.h"
#include "serving/request.h"
#include "serving/summarize.h"
#include "serving/vocabulary.h"

namespace accelscope::cli {

void add_serving(std::vector<serving::Observations> processes, report::TraceSummary& trace) {
  if (processes.empty()) return;
  serving::Verdict verdict = serving::summarize(std::move(processes));
  for (auto& [process, finding] : verdict.findings) {
    memory::ProcessSummary& owner = trace.processes[process];
    const auto pool = std::ranges::find(owner.pools, finding.pool, &memory::PoolSummary::name);
    if (pool != owner.pools.end()) finding.device = pool->device;
    owner.findings.push_back(std::move(finding));
  }
  std::ranges::copy(verdict.summary.notes, std::back_inserter(trace.notes));
  trace.serving = std::make_shared<const serving::Summary>(std::move(verdict.summary));
}

void list_points(const report::TraceSummary& trace, const Path& directory) {
  if (!trace.serving) return;
  std::string names;
  for (const auto& [name, count] : trace.serving->points) names += printable(name) + '\n';
  const Path path = directory / "points.txt";
  // The report has the same names, so a full disk loses nothing here.
  if (read_file(path) != names) std::ignore = write_file(path, names);
}

void compare_serving(const report::TraceSummary& before, report::TraceSummary& after) {
  if (!before.serving || !after.serving || after.processes.empty()) {
    if (before.serving || after.serving)
      after.notes.emplace_back("only one of the two has spans, so no times were compared");
    return;
  }
  if (std::string note = serving::compare_loads(*before.serving, *after.serving); !note.empty())
    after.notes.push_back(std::move(note));
  const auto command = std::ranges::find_if(after.processes, &memory::ProcessSummary::is_command);
  memory::ProcessSummary& owner =
      command != after.processes.end() ? *command : after.processes.front();
  for (Finding& finding :
       serving::find_regressions(serving::compare(before.serving.get(), after.serving.get()))) {
    finding.pid = owner.info.pid;
    owner.findings.push_back(std::move(finding));
  }
}

std::vector<std::string> missing_points(const report::Report& report,
                                        const std::vector<std::string>& wanted) {
  std::vector<std::string> missing;
  const auto require = [&](const std::string& name) {
    const bool occurred =
        std::ranges::any_of(report.traces, [&](const report::TraceSummary& trace) {
          return trace.serving && trace.serving->points.contains(name);
        });
    if (!occurred && std::ranges::find(missing, name) == missing.end()) missing.push_back(name);
  };
  for (const std::string& name : wanted) {
    if (std::ranges::find(trace::server_components, name) == trace::server_components.end()) {
      require(name);
      continue;
    }
    for (const std::string_view point : serving::required_points()) require(std::string(point));
  }
  return missing;
}

Result<> check_request(const report::Report& report) {
  if (!report.requests.id) return {};
  std::uint64_t count = 0;
  for (const report::TraceSummary& trace : report.traces) {
    if (!trace.serving) continue;
    if (!serving::find_requests(*trace.serving, *report.requests.id).empty()) return {};
    count += trace.serving->requests.size();
  }
  if (count == 0) return fail("no request is called '{}': none was recorded", *report.requests.id);
  return fail("no request is called '{}', among {}; --json lists them", *report.requests.id,
              format_count(count));
}

}  // namespace accelscope::cli
