#include "memory/summarize.h"

#include <fmt/core.h>

#include "base/text.h"
#include "memory/findings.h"
#include "memory/lines.h"

namespace accelscope::memory {
namespace {

void note_limits(const Ledger& ledger, const Ledger::Pool& pool, std::vector<std::string>& notes) {
  if (!pool.info.bypass.empty()) {
    notes.push_back(
        fmt::format("{} was not checked for bad frees or leaks, and may be miscounted: {}",
                    pool.info.name, pool.info.bypass));
  }
  const Usage& forgotten = pool.ledger.forgotten();
  if (ledger.was_resumed() && forgotten.blocks != 0) {
    notes.push_back(fmt::format(
        "{} of {} in {} were live at a gap in the recording, and are not "
        "counted after it",
        format_bytes(forgotten.bytes), pool.info.name, count_of(forgotten.blocks, "block")));
  }
}

std::uint64_t work_bytes(std::span<const SiteUsage> sites, const symbols::Origins& origins) {
  std::uint64_t bytes = 0;
  for (const auto& [stack, usage] : sites) {
    const symbols::Origins::Outline& outline = origins.outline(stack);
    if (outline.own != FrameId::none && !outline.importing) bytes += usage.bytes;
  }
  return bytes;
}

}  // namespace

ProcessSummary summarize(const Ledger& ledger, const trace::ProcessInfo& process,
                         const symbols::Origins& origins) {
  ProcessSummary summary{.info = process,
                         .events = ledger.event_count(),
                         .peak_bytes = ledger.peak_bytes(),
                         .paused = ledger.is_paused(),
                         .highest_resident = ledger.highest_resident(),
                         .last_resident = ledger.last_resident(),
                         .steps = ledger.timeline().steps()};
  std::vector<std::string>& notes = summary.info.notes;
  if (ledger.was_resumed()) {
    notes.emplace_back(
        "recording was off for a time; only blocks allocated since it last started count as live");
  }

  for (const Ledger::Pool* pool : ledger.pools()) {
    const PoolLedger& table = pool->ledger;
    note_limits(ledger, *pool, notes);
    if (table.now().allocations == 0 && table.faults().empty()) continue;
    PoolFindings found = find_in(*pool, process, origins);
    const bool searched =
        ledger.was_scanned() && pool->info.name == "host" && table.coverage() != Coverage::patchy;
    const std::vector<SiteUsage> at_peak = table.sites_at_peak();
    summary.pools.push_back(
        {.name = pool->info.name,
         .device = pool->info.device,
         .at_end = table.at_end(),
         .peak = table.peak(),
         .peak_time = table.peak_time(),
         .peak_work_bytes =
             pool->info.name == "host" ? work_bytes(at_peak, origins) : table.peak().bytes,
         .peak_lines = group_by_line(at_peak, origins),
         .live_lines = group_by_line(table.sites_at_end(), origins),
         .unmatched_frees = table.unmatched_frees(),
         .left_by_libraries = searched ? std::optional(found.left_by_libraries) : std::nullopt});
    std::ranges::move(found.findings, std::back_inserter(summary.findings));
  }

  const trace::Catalog& catalog = origins.catalog();
  for (const auto& [name, count, time, bytes] : ledger.timeline().marks()) {
    summary.marks.push_back({catalog.text(name), count, time, bytes});
  }
  for (const auto& [name, count, unfinished, time, bytes] : ledger.timeline().ranges()) {
    summary.ranges.push_back({catalog.text(name), count, unfinished, time, bytes});
  }
  return summary;
}

}  // namespace accelscope::memory
