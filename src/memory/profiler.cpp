#include "memory/profiler.h"

#include <algorithm>

#include "memory/leaks.h"

namespace accelscope::memory {
namespace {

using symbols::Origins;
using trace::EventKind;
using trace::FrameKind;

constexpr Usage one_arena{1, trace::arena_bytes};

/// An imported process has no `Origins` to ask until its last event.
bool has_operator(StackId stack, const trace::Catalog& catalog) {
  for (; stack != StackId::none; stack = catalog.stack(stack).parent) {
    const FrameKind kind = catalog.frame(catalog.stack(stack).frame).kind;
    if (kind == FrameKind::operation) return true;
    if (kind == FrameKind::native || kind == FrameKind::python) break;
  }
  return false;
}

/// Views of one family, such as sub-buffers, reserve nothing.
bool reserves_from(const trace::PoolInfo& child, const trace::PoolInfo& parent) {
  return child.parent == parent.name && child.device == parent.device &&
         (child.family.empty() || child.family != parent.family);
}

/// A `Tally` needs a number for each peak, and a later peak has a later time.
std::uint64_t peak_number(const Pool& pool) { return pool.ledger.peak_time() + 1; }

Usage take(Usage& from, const Usage& wanted) {
  const Usage taken{std::min(from.blocks, wanted.blocks), std::min(from.bytes, wanted.bytes)};
  from -= taken;
  return taken;
}

/// Sorts stacks into sites and their parts.
class SiteTable {
 public:
  explicit SiteTable(const Origins& origins) : origins_(origins) {}

  Operation add(SiteKind kind, StackId stack, const Usage& live, const Usage& at_peak) {
    const bool is_line = kind == SiteKind::line;
    const StringId name = is_line ? origins_.outline(stack).operator_name : StringId::none;
    const Origins::LineKey line = is_line ? origins_.key(stack) : Origins::LineKey{};
    const StringId stand_in = line == Origins::LineKey{} ? name : StringId::none;
    const auto [row, new_site] = rows_.try_emplace({kind, line, stand_in}, sites_.size());
    if (new_site) {
      sites_.push_back({.kind = kind});
      stacks_.emplace_back();
    }
    Site& site = sites_[row->second];
    const auto [entry, new_part] =
        parts_.try_emplace({row->second, name}, Largest{site.parts.size(), stack});
    if (new_part) site.parts.emplace_back();
    Largest& largest = entry->second;
    if (const std::pair bytes(live.bytes, at_peak.bytes); bytes > largest.bytes)
      largest = {largest.part, stack, bytes};
    site.live += live;
    site.peak_bytes += at_peak.bytes;
    site.parts[largest.part].live += live;
    site.parts[largest.part].peak_bytes += at_peak.bytes;
    if (live.blocks != 0) stacks_[row->second].push_back(stack);
    return {static_cast<std::uint32_t>(row->second), static_cast<std::uint32_t>(largest.part)};
  }

  std::vector<Site> finish(const Holders& holders) && {
    for (const auto& [key, largest] : parts_) {
      if (sites_[key.first].kind != SiteKind::line) continue;
      SitePart& part = sites_[key.first].parts[largest.part];
      part.origin = origins_.describe(largest.stack, part.live.blocks != 0);
    }
    for (std::size_t row = 0; row < sites_.size(); ++row) {
      if (sites_[row].kind != SiteKind::line || stacks_[row].empty()) continue;
      sites_[row].holder =
          holders.of_most(stacks_[row], (sites_[row].live.blocks + 1) / 2, origins_.catalog());
    }
    return std::move(sites_);
  }

 private:
  struct Largest {
    std::size_t part;
    StackId stack;
    std::pair<std::uint64_t, std::uint64_t> bytes;
  };

  const Origins& origins_;
  std::vector<Site> sites_;
  std::vector<std::vector<StackId>> stacks_;  ///< By site, those with live blocks.
  std::map<std::tuple<SiteKind, Origins::LineKey, StringId>, std::size_t> rows_;
  std::map<std::pair<std::size_t, StringId>, Largest> parts_;
};

}  // namespace

Profiler::Profiler(const trace::ProcessReader& process, Ledger& ledger)
    : process_(process),
      ledger_(ledger),
      python_(std::ranges::count(process.info.components, "python", &trace::Component::name) != 0) {
  ledger.listen([this](const Pool& pool) -> BlockListener {
    return [this, &pool, &watch = watches_[&pool]](bool entered, Address address,
                                                   std::uint64_t size, StackId stack) {
      if (entered) {
        enter(pool, watch, address, size, stack);
      } else if (const auto arena = watch.live_arenas.extract(address)) {
        count_arena(pool, watch.arenas[arena.mapped()], false);
      }
    };
  });
}

void Profiler::add(const trace::Event& event) {
  current_ = event.kind;
  torn_down_ = ledger_.is_torn_down() || event.kind == EventKind::teardown;
  if (event.kind == EventKind::reserved || event.kind == EventKind::heap_begin) note_reserve(event);
  if (step_source_ == ledger_.steps().source()) return;
  // A better source of steps voids those so far.
  if (step_source_ && !ledger_.selection().includes(1)) {
    for (auto& [pool, watch] : watches_) {
      watch.operations.clear();
      watch.has_more_operations = false;
    }
  }
  step_source_ = ledger_.steps().source();
}

bool Profiler::has_ended() const {
  return torn_down_ || ledger_.steps().completed() >= ledger_.selection().last();
}

void Profiler::enter(const Pool& pool, Watch& watch, Address address, std::uint64_t size,
                     StackId stack) {
  watch.newest = stack;
  if (python_ && current_ == EventKind::map && size == trace::arena_bytes &&
      pool.info.name == "host") {
    watch.live_arenas[address] = stack;
    count_arena(pool, watch.arenas[stack], true);
  }
  if (python_ && current_ == EventKind::checkpoint && size == trace::arena_bytes &&
      pool.info.name == "host" &&
      pool.ledger.table().find(address)->state == Block::State::mapping) {
    watch.live_arenas[address] = stack;
    Arenas& arenas = watch.arenas[stack];
    arenas.at_end = arenas.live += one_arena;
  }
  // A block also enters when a failed free is undone, or a mapping is cut.
  const bool is_new = current_ == EventKind::allocate || current_ == EventKind::create ||
                      current_ == EventKind::map;
  if (!is_new || torn_down_ || !ledger_.selection().includes(ledger_.steps().completed() + 1) ||
      !has_operator(stack, process_.catalog)) {
    return;
  }
  if (watch.operations.size() < most_operations) {
    watch.operations.emplace_back(stack, size);
  } else {
    watch.has_more_operations = true;
  }
}

void Profiler::count_arena(const Pool& pool, Arenas& arenas, bool entered) const {
  arenas.save(peak_number(pool));
  if (entered) {
    arenas.live += one_arena;
  } else {
    arenas.live -= one_arena;
  }
  if (!has_ended()) arenas.at_end = arenas.live;
}

/// A pool reports a larger reserve right after it has taken the segment. A dump has labels instead.
void Profiler::note_reserve(const trace::Event& event) {
  const auto child = std::ranges::find(watches_, event.pool,
                                       [](const auto& entry) { return entry.first->info.id; });
  if (child == watches_.end() || process_.info.imported) return;
  const Pool& inner = *child->first;
  for (auto& [pool, watch] : watches_) {
    if (!reserves_from(inner.info, pool->info)) continue;
    if (event.kind == EventKind::heap_begin) {
      const auto* entry = pool->ledger.table().containing(event.address);
      if (entry != nullptr) watch.segments.insert(pool->ledger.stack_of(entry->block));
    } else if (watch.newest && event.value > inner.reserve.value_or(Reserve{}).bytes) {
      watch.segments.insert(*watch.newest);
    }
  }
}

PoolProfile Profiler::finish(const Pool& pool, const Watch& watch, const Origins& origins) const {
  std::set<std::string> children;
  for (const trace::PoolInfo& other : process_.info.pools) {
    if (reserves_from(other, pool.info)) children.insert(other.name);
  }
  // A checkpoint does not tell which blocks were taken as segments, but no user asks for one.
  const bool guesses =
      ledger_.trimmed() && std::ranges::any_of(ledger_.pools(), [&](const Pool* other) {
        return other->reserve && reserves_from(other->info, pool.info);
      });
  const auto kind_of = [&](StackId stack) {
    if (watch.segments.contains(stack) || (guesses && !is_allocated_directly(stack, origins)) ||
        (!children.empty() && children.contains(origins.label(stack).owner))) {
      return SiteKind::segments;
    }
    const Origins::Outline& outline = origins.outline(stack);
    const bool foreign = outline.own == FrameId::none && outline.library != FrameId::none;
    return pool.info.name == "host" && (outline.importing || foreign) ? SiteKind::libraries
                                                                      : SiteKind::line;
  };

  struct Held {
    Usage live;
    Usage at_peak;
    Operation place;
  };
  std::map<StackId, Held> stacks;
  // Lines that hold nothing just now still help to tell their neighbours apart.
  for (std::uint32_t site = 1; site < pool.ledger.site_count(); ++site)
    stacks.try_emplace(pool.ledger.stack_of(site));
  for (const auto& [stack, usage] : pool.ledger.sites_at_end()) stacks[stack].live = usage;
  for (const auto& [stack, usage] : pool.ledger.sites_at_peak()) stacks[stack].at_peak = usage;

  SiteTable table(origins);
  for (auto& [stack, held] : stacks) {
    if (const auto found = watch.arenas.find(stack); found != watch.arenas.end()) {
      const Arenas& arenas = found->second;
      table.add(SiteKind::arenas, stack, take(held.live, arenas.at_end),
                take(held.at_peak, arenas.at_peak(peak_number(pool))));
      if (held.live.blocks == 0 && held.at_peak.blocks == 0) continue;
    }
    held.place = table.add(kind_of(stack), stack, held.live, held.at_peak);
  }
  PoolProfile profile{.name = pool.info.name,
                      .device = pool.info.device,
                      .sites = std::move(table).finish(pool.holders),
                      .has_more_operations = watch.has_more_operations};
  for (const auto& [stack, bytes] : watch.operations) {
    const Operation& place = stacks[stack].place;
    // The operator is charged with its own block, and not with the segment around it as well.
    if (profile.sites[place.site].kind == SiteKind::line)
      profile.operations.push_back({place.site, place.part, bytes});
  }
  return profile;
}

Profile Profiler::finish(const std::vector<std::string>& own_paths) const {
  const Origins origins(process_.catalog, own_paths);
  Profile profile{.python = python_};
  const Watch unwatched;
  for (const Pool* pool : ledger_.pools()) {
    if (pool->ledger.now().allocations == 0) continue;
    const auto watch = watches_.find(pool);
    profile.pools.push_back(
        finish(*pool, watch != watches_.end() ? watch->second : unwatched, origins));
  }
  return profile;
}

}  // namespace accelscope::memory
