#include "report/abridge.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "check/summary.h"
#include "memory/comparison.h"

namespace accelscope::report {
namespace {

/// Whether anything went.
template <class Item>
bool keep_first(std::vector<Item>& items, std::size_t most) {
  if (items.size() <= most) return false;
  items = {items.begin(), items.begin() + static_cast<std::ptrdiff_t>(most)};
  return true;
}

/// The history has the stacks. These are for the holders, and for a pool that has no history.
void abridge_lines(std::vector<memory::Line>& lines, std::size_t most) {
  keep_first(lines, most);
  for (memory::Line& line : lines) {
    line = {.usage = line.usage,
            .origin = {.where = line.origin.where, .library = line.origin.library},
            .holder = line.holder};
  }
}

/// Whether any kernel went.
bool abridge_process(memory::ProcessSummary& process, std::size_t rows) {
  constexpr std::size_t most_lines = 50;
  process.kill.reset();
  process.marks = {};
  process.ranges = {};
  process.info.components = {};
  for (memory::PoolSummary& pool : process.pools) {
    abridge_lines(pool.peak_lines, std::min(rows, most_lines));
    abridge_lines(pool.live_lines, std::min(rows, most_lines));
    pool.peak_make_up = pool.live_make_up = {};
    pool.steps = {};
    pool.shares = {};
  }
  bool cut = false;
  for (memory::DeviceSummary& device : process.devices) cut |= keep_first(device.kernels, rows);
  return cut;
}

void abridge_comparison(Abridged& abridged, std::size_t all_rows) {
  memory::Comparison comparison = *abridged.report.comparison;
  const std::size_t rows = 1 + all_rows / std::max<std::size_t>(1, comparison.pools.size());
  bool cut = false;
  for (memory::PoolChange& pool : comparison.pools) {
    cut |= keep_first(pool.sites, rows);
    cut |= keep_first(pool.operators, rows);
    cut |= keep_first(pool.sequence.edits, rows);
  }
  abridged.report.comparison = std::make_shared<const memory::Comparison>(std::move(comparison));
  if (!cut) return;
  abridged.omissions.push_back(fmt::format(
      "this page has the largest {} of each list; --json has them all", count_of(rows, "change")));
}

}  // namespace

Abridged abridge(const Report& report, const Limits& limits) {
  Abridged abridged{{.comparison = report.comparison, .job = report.job, .losses = report.losses}};
  abridged.report.requests = {report.requests.id, limits.requests};
  std::vector<const Finding*> findings = report.findings();
  const std::size_t finding_count = findings.size();
  if (keep_first(findings, limits.findings)) {
    abridged.omissions.push_back(
        fmt::format("this page has the first {} of {}; --json has them all",
                    format_count(findings.size()), count_of(finding_count, "finding")));
  }
  const std::set<const Finding*> kept(findings.begin(), findings.end());
  const std::size_t rows = 1 + limits.rows / std::max<std::size_t>(1, report.processes().size());
  bool lacks_kernels = false;
  for (const TraceSummary& trace : report.traces) {
    TraceSummary& copy = abridged.report.traces.emplace_back(trace);
    if (trace.checks && trace.checks->launches) {
      check::Summary checks = *trace.checks;
      checks.launches.reset();
      copy.checks = std::make_shared<const check::Summary>(std::move(checks));
    }
    for (std::size_t index = 0; index < trace.processes.size(); ++index) {
      memory::ProcessSummary& process = copy.processes[index];
      lacks_kernels |= abridge_process(process, rows);
      process.findings.clear();
      for (const Finding& finding : trace.processes[index].findings) {
        if (kept.contains(&finding)) process.findings.push_back(finding);
      }
    }
  }
  if (lacks_kernels) {
    abridged.omissions.push_back(
        fmt::format("this page has the {} that each device launched most; --json has them all",
                    count_of(rows, "kernel")));
  }
  if (report.comparison) abridge_comparison(abridged, limits.rows);
  return abridged;
}

}  // namespace accelscope::report
