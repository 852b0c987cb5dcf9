#include "memory/watches.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "symbols/elf_file.h"

namespace accelscope::memory {
namespace {

using trace::Event;
using trace::EventKind;

std::uint32_t number_in(const Event& event) {
  return static_cast<std::uint32_t>(event.value >> 32U);
}

StringId string_in(const Event& event) { return static_cast<StringId>(event.value); }

}  // namespace

void Watches::add(std::span<Pool* const> pools, const Event& event) {
  if (event.kind == EventKind::watch) {
    begin(pools, event);
  } else if (event.kind == EventKind::watch_end) {
    watches_.erase(number_in(event));
  } else if (event.kind == EventKind::change) {
    unfinished_[event.thread] = event;
  } else if (const auto change = unfinished_.extract(event.thread)) {
    add_change(change.mapped(), event);
  }
}

void Watches::begin(std::span<Pool* const> pools, const Event& event) {
  Watch& watch = watches_[number_in(event)] = {event.address, string_in(event), event.stack};
  std::uint64_t smallest = UINT64_MAX;
  for (const Pool* pool : pools) {
    const PlacedBlock* entry = pool->ledger.table().containing(event.address);
    if (entry == nullptr || !entry->block.is_live()) continue;
    // A mapping may be cut and live on. The recorder sees that for itself.
    if (entry->block.state != Block::State::mapping)
      watch.homes.push_back({pool, entry->address, entry->block.birth});
    if (entry->block.size > smallest) continue;
    smallest = entry->block.size;
    watch.pool = pool;
  }
}

void Watches::forget_blocks() {
  for (auto& [number, watch] : watches_) watch.homes.clear();
}

void Watches::add_change(const Event& change, const Event& extent) {
  const auto found = watches_.find(number_in(change));
  if (found == watches_.end()) return;
  const Watch& watch = found->second;
  const bool lives = std::ranges::all_of(watch.homes, [](const Home& home) {
    const PlacedBlock* entry = home.pool->ledger.table().containing(home.address);
    return entry != nullptr && entry->block.is_live() && entry->block.birth == home.birth;
  });
  if (!lives) return;
  const auto [row, added] = rows_.try_emplace(
      {watch.stack, watch.name, string_in(change), change.stack}, changes_.size());
  if (added) {
    changes_.push_back({.watch = watch,
                        .culprit = string_in(change),
                        .stack = change.stack,
                        .intact_at = extent.stack,
                        .offset = change.address,
                        .bytes = extent.address,
                        .overlapped = extent.value != 0});
  }
  ++changes_[row->second].count;
}

Finding Watches::describe(const Change& change, const symbols::Origins& origins) {
  const trace::Catalog& catalog = origins.catalog();
  const Watch& watch = change.watch;
  const std::string& name = catalog.text(watch.name);
  const std::string subject =
      name.empty() ? fmt::format("the memory at {:#x}", watch.address) : "`" + name + "`";
  Finding finding{.kind = FindingKind::watched_change,
                  .severity = Severity::warning,
                  .count = change.count,
                  .bytes = change.bytes,
                  .pool = watch.pool != nullptr ? watch.pool->info.name : "host",
                  .device = watch.pool != nullptr ? watch.pool->info.device : 0,
                  .origin = origins.describe(change.stack)};
  if (!finding.origin.where) finding.origin.where = origins.describe(watch.stack, false).where;
  const std::string bytes = count_of(change.bytes, "byte");
  if (change.culprit == StringId::none) {
    finding.message =
        fmt::format("{} of {} changed outside any operator or kernel, first at offset {}", bytes,
                    subject, change.offset);
    finding.help = "this is where it was noticed; look between here and where it was last compared";
    finding.origin.operator_name.clear();
    finding.related.push_back({"last compared", origins.describe(change.intact_at)});
  } else {
    finding.kernel = symbols::demangle(catalog.text(change.culprit).c_str());
    finding.message = fmt::format("{} changed {} of {}, first at offset {}", finding.kernel, bytes,
                                  subject, change.offset);
    finding.help = "is one of its outputs an alias of the watched memory, or does it overrun one?";
  }
  if (change.overlapped)
    finding.message += "; another thread was at work too, and may be the cause";
  finding.related.push_back({"watched", origins.describe(watch.stack)});
  return finding;
}

void Watches::add_to(ProcessSummary& summary, const symbols::Origins& origins) const {
  using Key = symbols::Origins::LineKey;
  std::map<std::tuple<Key, StringId, StringId, Key>, std::size_t> rows;
  for (const Change& change : changes_) {
    const auto [row, added] = rows.try_emplace({origins.key(change.watch.stack), change.watch.name,
                                                change.culprit, origins.key(change.stack)},
                                               summary.findings.size());
    if (added) {
      summary.findings.push_back(describe(change, origins));
      summary.findings.back().pid = summary.info.pid;
    } else {
      summary.findings[row->second].count += change.count;
    }
  }
}

}  // namespace accelscope::memory
