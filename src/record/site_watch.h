#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "trace/event.h"

namespace accelscope::record {

/// Suspects growth cheaply, so that the heap is searched while the holder is still there. A site is
/// suspect when its live bytes have set a few new records and doubled since the last search.
///
/// Its tables are lossy and its updates race. That may cost a search too many or too few, but never
/// a wrong finding: those come from the ledger. All zeros is a watch that has seen nothing.
class SiteWatch {
 public:
  /// Python's arenas count as one site, since any line may be the one that needs the next.
  static constexpr StackId arenas{UINT32_MAX};

  void prefetch(Address address) const { __builtin_prefetch(&blocks_[slot_of(address)], 1); }

  /// Whether the site is suspect now.
  [[gnu::always_inline]] bool add(Address address, std::uint64_t bytes, StackId stack) {
    Block& block = blocks_[slot_of(address)];
    if (block.inverted != 0) forget(block);
    block.inverted = ~address;
    block.bytes = static_cast<std::uint32_t>(std::min<std::uint64_t>(bytes, UINT32_MAX));
    block.stack = stack;
    Site& site = site_of(stack);
    if (site.stack != stack) [[unlikely]] {
      site.reset(stack);
    }
    site.live = site.live + block.bytes;
    if (site.live <= site.record) [[likely]] {
      return false;
    }
    site.record = +site.live;
    site.records = site.records + 1;
    return site.is_suspect();
  }

  [[gnu::always_inline]] void remove(Address address) {
    Block& block = blocks_[slot_of(address)];
    if (block.inverted == ~address) forget(block);
  }

  /// Calls `visit(address, bytes, stack)` for a few blocks of each suspect site, and clears them
  /// all of suspicion.
  template <class Visit>
  void take_suspects(Visit visit) {
    constexpr std::uint32_t samples_per_site = 8;
    if (!dismiss(samples_per_site)) return;
    for (const Block& block : blocks_) {
      Site& site = site_of(block.stack);
      if (block.inverted == 0 || site.stack != block.stack || site.samples_due == 0) continue;
      site.samples_due = site.samples_due - 1;
      visit(~block.inverted, +block.bytes, static_cast<StackId>(block.stack));
    }
  }

  /// Whether any site was suspect.
  bool dismiss(std::uint32_t samples_due = 0) {
    bool any = false;
    for (Site& site : sites_) {
      // One that has shrunk again was a burst of temporaries.
      const bool lasting = site.live >= site.record / 4 * 3;
      const bool taken = site.is_suspect();
      any = any || (taken && lasting);
      if (site.samples_due != 0 || taken) site.samples_due = taken && lasting ? samples_due : 0;
      if (!taken) continue;
      site.searched = +site.record;
      site.records = 0;
    }
    return any;
  }

 private:
  template <class Value>
  class Loose {
   public:
    // NOLINTNEXTLINE(google-explicit-constructor)
    operator Value() const { return value_.load(std::memory_order_relaxed); }
    Loose& operator=(Value value) {
      value_.store(value, std::memory_order_relaxed);
      return *this;
    }

   private:
    std::atomic<Value> value_;
  };

  struct Block {
    Loose<Address> inverted;  ///< So that the search for leaks does not take it for a pointer.
    Loose<std::uint32_t> bytes;
    Loose<StackId> stack;
  };

  struct Site {
    Loose<StackId> stack;
    Loose<std::uint32_t> records;
    Loose<std::uint32_t> samples_due;
    Loose<std::int64_t> live;
    Loose<std::int64_t> record;
    Loose<std::int64_t> searched;

    [[nodiscard]] bool is_suspect() const {
      return records >= 4 && record >= 2048 && record >= searched * 2;
    }

    void reset(StackId new_stack) {
      stack = new_stack;
      records = 0;
      live = 0;
      record = 0;
      searched = 0;
    }
  };

  /// Neighbours in the heap are neighbours here, and so share cache lines and pages.
  [[nodiscard]] std::size_t slot_of(Address address) const {
    const std::size_t region = (address >> 16U) * 0x9e37'79b9'7f4a'7c15U >> 49U;
    return (region + (address >> 6U & 1023U) + (address >> 4U & 3U) * 1024) % blocks_.size();
  }

  Site& site_of(StackId stack) { return sites_[row(stack) % sites_.size()]; }

  [[gnu::always_inline]] void forget(Block& block) {
    Site& site = site_of(block.stack);
    if (site.stack == block.stack) site.live = site.live - block.bytes;
    block.inverted = 0;
  }

  std::array<Block, 32768> blocks_;
  std::array<Site, 8192> sites_;
};

}  // namespace accelscope::record
