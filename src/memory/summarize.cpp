#include "memory/summarize.h"

#include <fmt/core.h>

#include "base/text.h"
#include "memory/accumulation.h"
#include "memory/findings.h"
#include "memory/lines.h"
#include "memory/make_up.h"
#include "memory/out_of_memory.h"
#include "symbols/elf_file.h"

namespace accelscope::memory {
namespace {

void note_limits(const Ledger& ledger, const Pool& pool, std::vector<std::string>& notes) {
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

/// A pool that only serves others says less than they do, so their part does not count.
std::uint64_t bytes_outside_children(const Pool& pool, const Ledger& ledger) {
  std::uint64_t bytes = pool.ledger.peak().bytes;
  for (const Pool* other : ledger.pools()) {
    if (other->info.parent != pool.info.name || other->info.device != pool.info.device) continue;
    if (other->info.family == pool.info.family) continue;  // Views add nothing to their parent.
    const std::uint64_t reserved = other->reserve.value_or(Reserve{}).peak_bytes;
    bytes -= std::min(bytes, std::max(reserved, other->ledger.peak().bytes));
  }
  return bytes;
}

std::vector<Share> share_out(std::span<const SiteUsage> at_peak, std::span<const SiteUsage> live,
                             const symbols::Origins& origins) {
  std::map<Label, Share> by_label;
  for (const auto& [stack, usage] : at_peak) by_label[origins.label(stack)].at_peak += usage;
  for (const auto& [stack, usage] : live) by_label[origins.label(stack)].live += usage;
  if (by_label.size() == 1 && by_label.contains({})) return {};
  std::vector<Share> shares;
  shares.reserve(by_label.size());
  for (const auto& [label, share] : by_label) shares.push_back({label, share.at_peak, share.live});
  std::ranges::stable_sort(shares, std::greater(),
                           [](const Share& share) { return share.at_peak.bytes; });
  return shares;
}

std::vector<Line> with_holders(std::vector<Line> lines, const Pool& pool,
                               const trace::Catalog& catalog) {
  for (Line& line : lines) line.holder = pool.holders.at_last_snapshot(line.stacks, catalog);
  return lines;
}

PoolSummary summarize_pool(const Pool& pool, const Ledger& ledger,
                           const symbols::Origins& origins) {
  const PoolLedger& table = pool.ledger;
  const std::vector<SiteUsage> at_peak = table.sites_at_peak();
  const std::vector<SiteUsage> live = table.sites_at_end();
  const auto divide = [&](std::span<const Portion> portions, std::uint64_t reserved,
                          const Usage& used) {
    return make_up(portions, reserved - std::min(reserved, used.bytes), pool,
                   ledger.searches().module_names(), origins);
  };
  return {
      .name = pool.info.name,
      .device = pool.info.device,
      .parent = pool.info.parent,
      .at_end = table.at_end(),
      .peak = table.peak(),
      .peak_time = table.peak_time(),
      .peak_work_bytes = pool.info.name == "host" ? work_bytes(at_peak, origins)
                                                  : bytes_outside_children(pool, ledger),
      .peak_lines = group_by_line(at_peak, origins),
      .live_lines = with_holders(group_by_line(live, origins), pool, origins.catalog()),
      .unmatched_frees = table.unmatched_frees(),
      .shares = pool.info.family.empty() ? std::vector<Share>() : share_out(at_peak, live, origins),
      .reserve = pool.reserve,
      .permission_changes = pool.permission_changes,
      .peak_make_up = divide(table.portions_at_peak(), pool.reserved_at_peak.first, table.peak()),
      .live_make_up = divide(table.portions_at_end(), 0, table.at_end().live),
      .steps = pool.course.rows(),
      .steadiest_step = pool.course.steadiest(),
      .widest_step = pool.course.widest()};
}

DeviceSummary summarize_device(const Pool& pool, const trace::Catalog& catalog) {
  DeviceSummary device{pool.info.name, pool.info.device, pool.work.totals, {}, pool.fullest};
  std::map<std::string, std::uint64_t> by_name;
  for (const auto& [name, launches] : pool.work.launches_by_kernel) {
    by_name[symbols::demangle(catalog.text(name).c_str())] += launches;
  }
  for (const auto& [name, launches] : by_name) device.kernels.push_back({name, launches});
  std::ranges::stable_sort(device.kernels, std::greater(), &KernelSummary::launches);
  return device;
}

}  // namespace

ProcessSummary summarize(const Ledger& ledger, const trace::ProcessInfo& process,
                         const symbols::Origins& origins,
                         std::optional<std::uint64_t> host_capacity) {
  ProcessSummary summary{.info = process,
                         .events = ledger.event_count(),
                         .trimmed = ledger.trimmed(),
                         .peak_bytes = ledger.peak_bytes(),
                         .paused = ledger.is_paused(),
                         .highest_resident = ledger.highest_resident(),
                         .last_resident = ledger.last_resident(),
                         .steps = ledger.steps().begun(),
                         .step_source = ledger.steps().source()};
  if (ledger.selection().last() <= ledger.steps().completed())
    summary.ends_with_step = ledger.selection().last();
  std::vector<std::string>& notes = summary.info.notes;
  if (ledger.was_resumed()) {
    notes.emplace_back(
        "recording was off for a time; only blocks allocated since it last started count as live");
  }

  for (const Pool* pool : ledger.pools()) {
    const PoolLedger& table = pool->ledger;
    note_limits(ledger, *pool, notes);
    if (pool->work.any || pool->fullest) {
      summary.devices.push_back(summarize_device(*pool, origins.catalog()));
    }
    const bool has_memory =
        table.now().allocations != 0 || pool->reserve.value_or(Reserve{}).peak_bytes != 0;
    if (!has_memory && table.faults().empty() && pool->shortages.empty()) continue;
    PoolFindings found = find_in(*pool, ledger, process, origins);
    summary.pools.push_back(summarize_pool(*pool, ledger, origins));
    summary.pools.back().left_by_libraries = found.left_by_libraries;
    std::ranges::move(found.findings, std::back_inserter(summary.findings));
  }
  add_accumulation(ledger, host_capacity, origins, summary);
  ledger.waste().add_to(summary);
  ledger.watches().add_to(summary, origins);
  add_out_of_memory(ledger, host_capacity, origins, summary);

  const trace::Catalog& catalog = origins.catalog();
  for (const auto& [name, count, time, bytes, device_bytes] : ledger.timeline().marks()) {
    summary.marks.push_back({catalog.text(name), count, time, bytes, device_bytes});
  }
  for (const auto& [name, count, unfinished, time, bytes, device_bytes] :
       ledger.timeline().ranges()) {
    summary.ranges.push_back({catalog.text(name), count, unfinished, time, bytes, device_bytes});
  }
  return summary;
}

}  // namespace accelscope::memory
