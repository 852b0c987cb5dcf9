// The ledger against a model that searches lists and copies everything, on seeded random streams.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "events.h"
#include "memory/ledger.h"

namespace accelscope::memory {
namespace {

using trace::Event;
using trace::EventKind;
using Sites = std::map<StackId, std::pair<std::uint64_t, std::uint64_t>>;
using FaultKey = std::tuple<FindingKind, StackId, std::optional<StackId>, std::optional<StackId>>;

struct Model {
  struct Entry {
    Address address;
    std::uint64_t size;
    StackId stack;
    bool mapping;
    StackId freed_by;

    [[nodiscard]] Address end() const { return address + std::max<std::uint64_t>(size, 1); }
  };

  std::vector<Entry> live;
  std::vector<Entry> freed;
  std::vector<Address> displaced;
  std::map<FaultKey, std::uint64_t> faults;
  bool knows_all = true;
  std::uint64_t allocations = 0;
  std::uint64_t frees = 0;
  std::uint64_t peak = 0;
  std::uint64_t peak_time = 0;
  Sites peak_sites;

  [[nodiscard]] Sites sites() const {
    Sites all;
    for (const Entry& entry : live)
      all[entry.stack] = {all[entry.stack].first + 1, all[entry.stack].second + entry.size};
    return all;
  }

  [[nodiscard]] std::uint64_t bytes() const {
    std::uint64_t sum = 0;
    for (const Entry& entry : live) sum += entry.size;
    return sum;
  }

  void unmap(Address begin, Address end) {
    for (const Entry& entry : std::exchange(live, {})) {
      if (!entry.mapping || entry.end() <= begin || end <= entry.address) {
        live.push_back(entry);
        continue;
      }
      if (entry.address < begin)
        live.push_back({entry.address, begin - entry.address, entry.stack, true});
      if (end < entry.end()) live.push_back({end, entry.end() - end, entry.stack, true});
      if (begin <= entry.address && entry.end() <= end) ++frees;
    }
  }

  void allocate(const Event& event) {
    const Entry added{event.address, event.value, event.stack, event.kind == EventKind::map};
    ++allocations;
    const auto surrounds = [&](const Entry& old) {
      return old.address <= added.address && added.address < old.end();
    };
    if (added.size == 0 && std::ranges::any_of(live, surrounds)) {
      displaced.push_back(added.address);
      return;
    }
    unmap(added.address, added.end());
    std::erase_if(live, [&](const Entry& old) {
      const bool overlaps = old.address < added.end() && added.address < old.end();
      if (overlaps && !added.mapping) {
        if (old.size != 0)
          ++faults[{FindingKind::overlapping_allocation, added.stack, old.stack, {}}];
        displaced.push_back(old.address);
      }
      return overlaps;
    });
    std::erase_if(freed, [&](const Entry& old) {
      return added.address <= old.address && old.address < added.end();
    });
    live.push_back(added);
    if (bytes() > peak)
      std::tie(peak, peak_time, peak_sites) = std::tuple(bytes(), event.time, sites());
  }

  void free(const Event& event) {
    const auto holder = std::ranges::find_if(live, [&](const Entry& entry) {
      return entry.address <= event.address && event.address < entry.end();
    });
    const auto owed = std::ranges::find(displaced, event.address);
    const auto before = std::ranges::find(freed, event.address, &Entry::address);
    if (holder != live.end() && holder->address == event.address && !holder->mapping) {
      freed.push_back({holder->address, holder->size, holder->stack, false, event.stack});
      live.erase(holder);
      ++frees;
    } else if (owed != displaced.end()) {
      displaced.erase(owed);
    } else if (before != freed.end()) {
      ++faults[{FindingKind::double_free, event.stack, before->stack, before->freed_by}];
    } else if (holder != live.end()) {
      ++faults[{FindingKind::invalid_free, event.stack, holder->stack, {}}];
    } else if (knows_all) {
      ++faults[{FindingKind::invalid_free, event.stack, {}, {}}];
    }
  }

  void apply(const Event& event) {
    if (event.kind == EventKind::free) {
      free(event);
    } else if (event.kind == EventKind::unmap) {
      unmap(event.address, event.address + event.value);
    } else if (event.kind == EventKind::resume) {
      live = freed = {};
      displaced = {};
      knows_all = false;
    } else {
      allocate(event);
    }
  }
};

Sites as_map(const std::vector<SiteUsage>& sites) {
  Sites all;
  for (const auto& [stack, usage] : sites) all[stack] = {usage.blocks, usage.bytes};
  return all;
}

void expect_same(const PoolLedger& ledger, const Model& model) {
  EXPECT_EQ(ledger.now().allocations, model.allocations);
  EXPECT_EQ(ledger.now().frees, model.frees);
  EXPECT_EQ(ledger.now().live, (Usage{model.live.size(), model.bytes()}));
  EXPECT_EQ(ledger.peak().bytes, model.peak);
  EXPECT_EQ(ledger.peak_time(), model.peak_time);
  EXPECT_EQ(as_map(ledger.sites_at_peak()), model.peak_sites);
  EXPECT_EQ(as_map(ledger.sites_at_end()), model.sites());
  std::map<FaultKey, std::uint64_t> faults;
  for (const Fault& fault : ledger.faults()) {
    faults[{fault.kind, fault.stack, fault.allocated_by, fault.freed_by}] = fault.count;
  }
  EXPECT_EQ(faults, model.faults);
}

/// Small address spaces collide all the time; large ones fill the tables.
Event random_event(std::mt19937_64& random, std::uint64_t space,
                   const std::array<Model, 2>& models) {
  const std::size_t pool = random() % 2;
  Event event =
      trace::allocation(random() % space, random() % 24, static_cast<std::uint32_t>(random() % 6),
                        static_cast<PoolId>(pool + 1));
  const Model& model = models.at(pool);
  const auto reuse = [&](const auto& entries) {
    if (!entries.empty()) event.address = entries[random() % entries.size()].address;
  };
  const std::uint64_t choice = random() % 1000;
  if (choice < 200) reuse(model.freed);
  if (choice >= 500 && choice < 850) reuse(model.live);
  if (choice >= 850 && choice < 870) reuse(model.freed);
  if (choice >= 500) event.kind = choice < 900 ? EventKind::free : EventKind::map;
  if (choice >= 950) event.kind = choice < 999 ? EventKind::unmap : EventKind::resume;
  if (choice >= 900) ++event.value;
  return event;
}

class LedgerModel : public testing::TestWithParam<std::uint64_t> {};

TEST_P(LedgerModel, Agrees) {
  std::mt19937_64 random(GetParam());
  const std::uint64_t space = std::uint64_t{64} << (GetParam() % 10);
  trace::ProcessInfo process = trace::host_process();
  process.pools.push_back({.id = PoolId{2}, .name = "other", .host_memory = true});
  Ledger ledger(process);
  std::array<Model, 2> models;
  std::uint64_t joint_peak = 0;
  for (std::uint64_t time = 1; time <= 3000 && !HasFailure(); ++time) {
    Event event = random_event(random, space, models);
    event.time = time;
    ledger.apply({&event, 1});
    const bool for_all = event.kind == EventKind::unmap || event.kind == EventKind::resume;
    for (std::size_t pool = 0; pool < models.size(); ++pool) {
      if (for_all || row(event.pool) == pool + 1) models.at(pool).apply(event);
      if (time % 100 == 0) expect_same(ledger.pools()[pool]->ledger, models.at(pool));
    }
    joint_peak = std::max(joint_peak, models[0].bytes() + models[1].bytes());
  }
  EXPECT_EQ(ledger.peak_bytes(), joint_peak);
  EXPECT_FALSE(models[0].faults.empty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, LedgerModel, testing::Range<std::uint64_t>(0, 40));

}  // namespace
}  // namespace accelscope::memory
