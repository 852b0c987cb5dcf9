#include "memory/comparison.h"

#include <algorithm>
#include <map>

#include "memory/sequence_change.h"

namespace accelscope::memory {
namespace {

/// Picks one side of a `Change`.
using Side = std::uint64_t Change::*;
using Named = std::map<std::string, NamedChange>;

template <class Item>
const Item* at(std::span<const Item> items, std::optional<std::size_t> row) {
  return row ? &items[*row] : nullptr;
}

template <class Item>
std::uint64_t extent_of(const Item& item) {
  return std::max(item.live.size(), item.peak.size());
}

template <class Item>
void rank(std::vector<Item>& items) {
  std::erase_if(items, [](const Item& item) { return extent_of(item) == 0; });
  std::ranges::stable_sort(items, std::greater(), extent_of<Item>);
}

std::vector<NamedChange> ranked(const Named& by_name) {
  std::vector<NamedChange> changes;
  for (const auto& [name, change] : by_name) {
    if (!name.empty()) changes.push_back({name, change.live, change.peak});
  }
  rank(changes);
  return changes;
}

void add_parts(Named& operators, const Site& site, Side side) {
  for (const SitePart& part : site.parts) {
    NamedChange& change = operators[part.origin.operator_name];
    change.live.*side += part.live.bytes;
    change.peak.*side += part.peak_bytes;
  }
}

SiteChange compare_site(const Site* before, const Site* after) {
  SiteChange change;
  Named operators;
  for (const auto& [site, side] : {std::pair(before, &Change::before), {after, &Change::after}}) {
    if (site == nullptr) continue;
    change.kind = site->kind;
    change.live.*side = site->live.bytes;
    change.peak.*side = site->peak_bytes;
    change.blocks.*side = site->live.blocks;
    add_parts(operators, *site, side);
  }
  const auto share_of_change = [&](const SitePart& part) {
    const NamedChange& own = operators[part.origin.operator_name];
    return std::pair(own.live.rose() == change.live.rose() ? own.live.size() : 0, own.peak.size());
  };
  if (before != nullptr)
    change.before = std::ranges::max_element(before->parts, {}, share_of_change)->origin;
  if (after != nullptr) {
    change.after = std::ranges::max_element(after->parts, {}, share_of_change)->origin;
    change.holder = after->holder;
  }
  return change;
}

bool is_identified(const Site* site) {
  if (site == nullptr) return false;
  const Origin& origin = site->parts[0].origin;
  return origin.where || origin.library || !origin.operator_name.empty();
}

void tally(Overlap& overlap, bool before, bool after) {
  overlap.count.before += before ? 1 : 0;
  overlap.count.after += after ? 1 : 0;
  overlap.matched += before && after ? 1 : 0;
}

struct PoolSide {
  const ProfiledProcess* process;
  const PoolProfile* pool;
};

PoolChange compare_pool(const PoolSide& before, const PoolSide& after, Overlap& overlap) {
  PoolChange change;
  Named roles;
  Named operators;
  for (const auto& [own, side] : {std::pair(before, &Change::before), {after, &Change::after}}) {
    if (own.pool == nullptr) continue;
    change.name = own.pool->name;
    change.device = own.pool->device;
    change.pid = own.process->summary->info.pid;
    change.python = own.process->profile->python;
    for (const Site& site : own.pool->sites) add_parts(operators, site, side);
    for (const PoolSummary& pool : own.process->summary->pools) {
      if (pool.name != change.name || pool.device != change.device) continue;
      change.peak.*side = pool.peak.bytes;
      change.live.*side = pool.at_end.live.bytes;
      for (const Slice& role : pool.peak_make_up.roles) roles[role.name].peak.*side = role.bytes;
      for (const Slice& role : pool.live_make_up.roles) roles[role.name].live.*side = role.bytes;
    }
  }
  if (before.pool != nullptr) change.process.before = before.process->index;
  if (after.pool != nullptr) change.process.after = after.process->index;
  change.roles = ranked(roles);
  change.operators = ranked(operators);

  const PoolProfile absent;
  const PoolProfile& first = before.pool != nullptr ? *before.pool : absent;
  const PoolProfile& second = after.pool != nullptr ? *after.pool : absent;
  const std::vector<Counterparts> sites = pair_sites(first.sites, second.sites);
  for (const Counterparts& rows : sites) {
    const Site* old_site = at<Site>(first.sites, rows.before);
    const Site* new_site = at<Site>(second.sites, rows.after);
    tally(overlap, is_identified(old_site), is_identified(new_site));
    change.sites.push_back(compare_site(old_site, new_site));
  }
  rank(change.sites);
  change.sequence = compare_sequences(first, second, sites);
  return change;
}

std::span<const PoolProfile> pools_of(const ProfiledProcess* process) {
  if (process == nullptr) return {};
  return process->profile->pools;
}

}  // namespace

Comparison compare(std::span<const ProfiledProcess> before,
                   std::span<const ProfiledProcess> after) {
  Comparison comparison;
  for (const Counterparts& processes : pair_processes(before, after)) {
    const ProfiledProcess* first = at(before, processes.before);
    const ProfiledProcess* second = at(after, processes.after);
    tally(comparison.processes, first != nullptr, second != nullptr);
    for (const Counterparts& pools : pair_pools(pools_of(first), pools_of(second))) {
      comparison.pools.push_back(compare_pool({first, at(pools_of(first), pools.before)},
                                              {second, at(pools_of(second), pools.after)},
                                              comparison.sites));
    }
  }
  // What the user's lines did says more than the segments or arenas that it took.
  std::ranges::stable_sort(comparison.pools, std::greater(), [](const PoolChange& pool) {
    const auto line = std::ranges::find(pool.sites, SiteKind::line, &SiteChange::kind);
    return std::tuple(line != pool.sites.end() ? extent_of(*line) : 0, pool.sequence.edits.size(),
                      extent_of(pool), pool.peak.after);
  });
  return comparison;
}

}  // namespace accelscope::memory
