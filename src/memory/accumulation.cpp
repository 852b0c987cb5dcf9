#include "memory/accumulation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ascend_modules.h"
#include "base/text.h"
#include "memory/growth.h"
#include "memory/lines.h"
#include "memory/trend.h"
#include "memory/unjudged.h"
#include "trace/server.h"

namespace accelscope::memory {
namespace {

std::uint64_t minus(std::uint64_t a, std::uint64_t b) { return a - std::min(a, b); }

bool lies_in(const Pool& child, const Pool& parent) {
  return child.info.parent == parent.info.name && child.info.device == parent.info.device;
}

/// How many more bytes would have fitted when the pool's memory was fullest.
std::optional<std::uint64_t> room_for(const Pool& pool, const Ledger& ledger,
                                      std::optional<std::uint64_t> host_capacity) {
  if (pool.info.host_memory) {
    const auto& resident = ledger.highest_resident();
    if (!host_capacity || !resident) return std::nullopt;
    return minus(*host_capacity,
                 std::max(minus(resident->total, resident->file_backed), ledger.peak_bytes()));
  }
  for (const Pool* device : ledger.pools()) {
    if (!device->fullest || (device != &pool && !lies_in(pool, *device))) continue;
    const std::uint64_t used = device->fullest->unexplained() + device->ledger.peak().bytes;
    const std::uint64_t slack =
        minus(pool.reserve.value_or(Reserve{}).peak_bytes, pool.ledger.peak().bytes);
    return minus(device->fullest->total + slack, used);
  }
  return std::nullopt;
}

/// A pool's segments grow and linger because of its blocks, which say more.
bool is_segment(const Finding& finding, const Pool& pool, const Ledger& ledger) {
  const Origin& origin = finding.origin;
  const bool vendors = is_vendor_module(origin.label.owner);
  const bool direct = origin.where && !origin.library && !origin.where->python;
  return !vendors && !direct && std::ranges::any_of(ledger.pools(), [&](const Pool* child) {
    return lies_in(*child, pool) && child->reserve;
  });
}

/// A driver takes host memory in a burst as it starts and loads kernels, all inside one call of the
/// user's. A Python stack does not show that it is the driver's.
bool is_drivers_start(const Finding& finding, const Ledger& ledger) {
  const bool is_burst = finding.growth && !finding.growth->by_steps && finding.growth->seconds < 10;
  return is_burst && finding.pool == "host" && finding.holder.path.empty() &&
         finding.origin.where && finding.origin.where->python &&
         std::ranges::any_of(ledger.pools(),
                             [](const Pool* pool) { return pool->info.is_drivers(); });
}

/// Where no steps give it a rate, a leak in a loop needs no second finding.
bool repeats_a_leak(const Finding& growth, const ProcessSummary& summary) {
  const auto place = [](const Finding& each) {
    const Frame where = each.origin.where.value_or(Frame{});
    return std::tuple(each.pool, each.device, where.file, where.line, where.function);
  };
  return !growth.growth->by_steps &&
         std::ranges::any_of(summary.findings, [&](const Finding& each) {
           return each.kind == FindingKind::leak && place(each) == place(growth);
         });
}

std::vector<Finding> find_overdue(const Pool& pool, const Deadlines& deadlines,
                                  const symbols::Origins& origins) {
  std::vector<SiteUsage> sites;
  sites.reserve(pool.overdue.size());
  for (const auto& [stack, usage] : pool.overdue) sites.push_back({stack, usage});
  const auto& [from, to, by] = deadlines.marks();
  std::vector<Finding> findings;
  for (Line& line : group_by_line(sites, origins)) {
    findings.push_back(
        {.kind = FindingKind::leak,
         .severity = Severity::warning,
         .message =
             fmt::format("{} in {} from between marks {} and {} {} still live at mark {}",
                         format_bytes(line.usage.bytes), count_of(line.usage.blocks, "block"), from,
                         to, line.usage.blocks == 1 ? "was" : "were", by),
         .help = "drop the last reference before that mark",
         .count = line.usage.blocks,
         .bytes = line.usage.bytes,
         .origin = std::move(line.origin),
         .holder = pool.holders.of_most(line.stacks, line.usage.blocks / 2, origins.catalog())});
  }
  return findings;
}

void note_limits(const Ledger& ledger, bool lacks_holder, std::vector<std::string>& notes) {
  const StepSelection& selection = ledger.selection();
  const std::uint64_t steps = ledger.steps().completed();
  const std::uint64_t dropped = selection.is_all() ? 0 : ledger.trimmed().value_or(Trimmed{}).steps;
  const std::uint64_t judged =
      minus(std::min(steps, selection.last()) + 1, std::max(selection.first(), dropped));
  if (ledger.lost_selection()) {
    notes.emplace_back("the selected steps were trimmed off the trace, so this is of all steps");
  } else if (selection.first() <= dropped) {
    notes.push_back(fmt::format(
        "the selected steps count only from within step {}, where the trace was trimmed", dropped));
  }
  if (ledger.deadlines() && ledger.trimmed())
    notes.emplace_back("only the marks since the trace was trimmed were checked");
  if (!selection.is_all() && judged == 0) {
    notes.push_back(
        fmt::format("none of the selected steps exists: there are {}", count_of(steps, "step")));
  } else if (steps != 0 && judged < least_steps) {
    notes.push_back(fmt::format("{}: {} of the {} it takes", growth_unjudged, judged, least_steps));
  }
  if (const auto& deadlines = ledger.deadlines(); deadlines && deadlines->checks() == 0) {
    const auto& [from, to, by] = deadlines->marks();
    notes.push_back(fmt::format("nothing was checked: marks {}, {} and {} never came in that order",
                                from, to, by));
  }
  const Searches& searches = ledger.searches();
  if (searches.was_snapshot_cut_short() || (lacks_holder && searches.was_cut_short())) {
    notes.emplace_back(
        "the Python heap was too large to search in time, so holders are partial; see "
        "--search-time");
  }
}

}  // namespace

void add_accumulation(const Ledger& ledger, std::optional<std::uint64_t> host_capacity,
                      const symbols::Origins& origins, ProcessSummary& summary) {
  // A dump is a short excerpt, often of a model being built, and its stacks may not show that.
  const bool with_windows = ledger.selection().is_all() && !summary.info.imported;
  std::vector<Finding> all;
  for (const Pool* pool : ledger.pools()) {
    // A server's cache fills by design, and its requests' leaks are found by name.
    if (pool->info.name == trace::kv_pool_name && !trace::server_of(summary.info).empty()) continue;
    std::vector<Finding> found =
        find_growth(*pool, with_windows, room_for(*pool, ledger, host_capacity), origins);
    if (ledger.deadlines())
      std::ranges::move(find_overdue(*pool, *ledger.deadlines(), origins),
                        std::back_inserter(found));
    for (Finding& finding : found) {
      finding.pid = summary.info.pid;
      finding.pool = pool->info.name;
      finding.device = pool->info.device;
      if (is_segment(finding, *pool, ledger) || is_drivers_start(finding, ledger) ||
          (finding.growth && repeats_a_leak(finding, summary)))
        continue;
      all.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(all, std::greater(), [](const Finding& each) {
    return each.growth.value_or(Growth{}).total_bytes;
  });
  const bool lacks_holder = std::ranges::any_of(
      all, [](const Finding& each) { return each.holder.state == Holder::State::unknown; });
  note_limits(ledger, lacks_holder, summary.info.notes);
  std::ranges::move(all, std::back_inserter(summary.findings));
}

}  // namespace accelscope::memory
