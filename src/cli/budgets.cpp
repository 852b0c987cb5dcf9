#include "cli/budgets.h"

#include <set>

#include "memory/comparison.h"

namespace accelscope::cli {
namespace {

std::uint64_t baseline_of(const report::Report& report, std::size_t process,
                          const memory::PoolSummary& pool) {
  if (!report.comparison) return 0;
  for (const memory::PoolChange& change : report.comparison->pools) {
    if (change.process.after == process && change.name == pool.name && change.device == pool.device)
      return change.peak.before;
  }
  return 0;
}

}  // namespace

Result<> apply_budgets(std::span<const memory::PeakBudget> budgets, report::Report& report) {
  if (budgets.empty()) return {};
  std::set<std::string> checked;
  std::size_t index = report.comparison ? report.traces[0].processes.size() : 0;
  for (report::TraceSummary& trace : std::span(report.traces).subspan(report.comparison ? 1 : 0)) {
    for (memory::ProcessSummary& process : trace.processes) {
      for (const memory::PoolSummary& pool : process.pools) {
        checked.insert(pool.name);
        auto finding = memory::check_peak(budgets, pool, baseline_of(report, index, pool));
        if (!finding) continue;
        finding->pid = process.info.pid;
        process.findings.push_back(std::move(*finding));
      }
      ++index;
    }
  }
  for (const memory::PeakBudget& budget : budgets) {
    if (budget.pool.empty() || checked.contains(budget.pool)) continue;
    std::string names;
    for (const std::string& name : checked) names += (names.empty() ? "" : ", ") + name;
    return fail("--peak-budget names the pool {}, but the trace has {}", budget.pool,
                names.empty() ? "none" : "only " + names);
  }
  return {};
}

}  // namespace accelscope::cli
