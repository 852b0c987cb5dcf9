#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/finding.h"
#include "memory/block_table.h"
#include "memory/tags.h"
#include "memory/usage.h"
#include "trace/event.h"

namespace accelscope::memory {

struct CarriedBlocks;

/// How much of a pool's history the events show, and so what a surprise proves.
enum class Coverage : std::uint8_t {
  whole,
  /// Blocks may date from before the events begin, so freeing an unknown address is no fault.
  recent,
  /// Any call may be missing, so nothing is a fault.
  patchy,
};

/// Calls that were wrong in the same way from the same stacks.
struct Fault {
  FindingKind kind{};
  StackId stack = StackId::none;
  /// Of the block involved, if there is one.
  std::optional<StackId> allocated_by;
  std::optional<StackId> freed_by;
  std::uint64_t count = 0;
  // Of the first such call.
  Address address = 0;
  std::uint64_t size = 0;
  Address block_address = 0;
  std::uint64_t block_size = 0;
  bool wrong_call = false;  ///< The block is live, but this is not the function that frees it.
};

struct SiteUsage {
  StackId stack = StackId::none;
  Usage usage;

  bool operator==(const SiteUsage&) const = default;
};

/// Bytes from one stack of which the same is known.
struct Portion {
  StackId stack = StackId::none;
  Tag tag;
  trace::Phase freed_in = trace::Phase::other;  ///< Later on, if they have been.
  std::uint64_t bytes = 0;
};

/// What one site held during a stretch of time.
struct Level {
  std::uint32_t site = 0;
  Usage start;
  Usage low;  ///< Each field at its own lowest.
  Usage end;
};

/// What happened since the last one ended.
struct Period {
  std::vector<Level> levels;  ///< Of the sites that changed.
  std::uint64_t low_bytes = 0;
  std::uint64_t high_bytes = 0;
};

/// Hears of each block that enters a pool's table, or leaves it for whatever reason.
using BlockListener =
    std::function<void(bool entered, Address address, std::uint64_t size, StackId allocated_by)>;

/// The table of one pool on one device in one process.
class PoolLedger {
 public:
  explicit PoolLedger(Coverage coverage) : coverage_(coverage) {}

  [[gnu::always_inline]] void allocate(const trace::Event& event) {
    add_block(event, Block::State::live);
  }
  void map(const trace::Event& event) { add_block(event, Block::State::mapping); }
  void create(const trace::Event& event) { add_block(event, Block::State::live, true); }

  /// A `vouched` free of an address that the table knows nothing about is no fault.
  void free(const trace::Event& event, bool vouched = false) {
    Block* block = table_.find(event.address);
    if (block == nullptr || block->state != Block::State::live) [[unlikely]] {
      free_unknown(event, block, vouched);
      return;
    }
    subtract(event.address, *block);
    if (event.value != 0) note_phase(*block, event.value);
    table_.mark_freed(*block, event.stack);
    ++totals_.frees;
  }

  void restore(Address address);

  /// Whether it released anything.
  bool unmap(Address address, std::uint64_t size);

  /// Frees the blocks that start in a range. Their owner may still free each, once.
  void free_all(Address address, std::uint64_t size, StackId by);

  /// A block that is live now may later be covered by a new one, which shows that it was gone.
  void doubt_live_blocks();

  /// Counts a fault that the table alone does not show, if its coverage allows.
  void accuse(const Fault& fault) {
    if (judges()) report(fault);
  }

  /// Earlier listeners go on hearing.
  void listen(BlockListener listener);

  /// Adds what `tag` knows to the live block that starts at `address`, at the peak too.
  void add_tag(Address address, const Tag& tag);

  /// The result is valid until the next call.
  const Period& end_period();

  /// While this is off, the peak stays as it is.
  void follow_peak(bool on, std::uint64_t time);

  void forget_peak();

  [[nodiscard]] CarriedBlocks carry_blocks() const;

  /// Into an empty table, once the count of allocations is known. False if they make no sense.
  bool restore_blocks(const CarriedBlocks& carried);

  /// Tells the listeners of every live block, as if it had just entered.
  void announce_blocks() const;

  /// Events are missing from here on. The live blocks stay as they are.
  void pause() { paused_ = true; }

  /// Events were missing before here, so no block is known to be live any more.
  void resume();

  /// Fixes `at_end` and `sites_at_end` as of now. Faults and the peak are still followed.
  void mark_end();

  [[nodiscard]] const PoolTotals& now() const { return totals_; }
  [[nodiscard]] const PoolTotals& at_end() const { return end_ ? end_->totals : totals_; }
  [[nodiscard]] std::vector<SiteUsage> sites_at_end() const;

  /// Blocks that no call freed: those live now, and those that a `reset` took.
  [[nodiscard]] std::vector<SiteUsage> never_freed() const;

  /// The first instant with the most bytes.
  [[nodiscard]] const Usage& peak() const { return peak_; }
  [[nodiscard]] std::uint64_t peak_time() const { return peak_time_; }
  [[nodiscard]] std::vector<SiteUsage> sites_at_peak() const;

  [[nodiscard]] std::vector<Portion> portions_at_peak() const { return portions(true); }
  [[nodiscard]] std::vector<Portion> portions_now() const { return portions(false); }
  [[nodiscard]] std::vector<Portion> portions_at_end() const {
    return end_ ? end_->portions : portions_now();
  }
  [[nodiscard]] std::vector<SiteUsage> live_sites() const;

  /// How many allocations have come after a live block's.
  [[nodiscard]] std::uint32_t age_of(const Block& block) const {
    return static_cast<std::uint32_t>(totals_.allocations) - block.birth - 1;
  }

  /// In the order they first occurred.
  [[nodiscard]] const std::vector<Fault>& faults() const { return faults_; }
  [[nodiscard]] std::uint64_t unmatched_frees() const { return unmatched_frees_; }
  /// Blocks that left the table with no free: at a `resume`, or under a new block.
  [[nodiscard]] const Usage& forgotten() const { return forgotten_; }
  [[nodiscard]] std::uint64_t mapped_bytes() const { return mapped_bytes_; }
  [[nodiscard]] Coverage coverage() const { return coverage_; }
  [[nodiscard]] const BlockTable& table() const { return table_; }
  [[nodiscard]] const Tags& tags() const { return tags_; }
  [[nodiscard]] StackId stack_of(const Block& block) const { return stack_of(block.site); }
  [[nodiscard]] StackId stack_of(std::uint32_t site) const { return sites_[site].stack; }
  [[nodiscard]] const Usage& live_at(std::uint32_t site) const { return sites_[site].live; }
  [[nodiscard]] std::uint32_t site_count() const {
    return static_cast<std::uint32_t>(sites_.size());
  }

  /// Whether the site's last block has the size and the kind of a Python arena.
  [[nodiscard]] bool makes_arenas(std::uint32_t site) const { return sites_[site].makes_arenas; }

 private:
  friend struct Carrier;

  struct Site : Tally {
    StackId stack = StackId::none;
    std::uint32_t level = 0;  ///< Its place in `levels_`, plus 1; or 0.
    bool makes_arenas = false;
    /// Of the untagged bytes in `saved`, those that each phase but the first went on to free.
    std::array<std::uint64_t, 2> freed_in{};
  };

  struct Ending {
    PoolTotals totals;
    std::vector<SiteUsage> sites;
    std::vector<Portion> portions;
  };

  [[gnu::always_inline]] void add_block(const trace::Event& event, Block::State state,
                                        bool is_handle = false) {
    // No allocator hands this one out: it is how mmap and its like say that they failed.
    if (event.address == ~Address{0}) return;
    const std::uint64_t size = is_handle ? 1 : std::min(event.value, ~event.address);
    if (size == 0 && set_aside_empty(event.address)) [[unlikely]] {
      return;
    }
    Block& block = table_.place(event.address, size, evicted_);
    block.state = state;
    block.birth = static_cast<std::uint32_t>(totals_.allocations);
    if (is_handle) {
      block.is_handle = true;
      block.size = event.value;
    }
    // An address is often reused by the line that had it last.
    if (sites_[block.site].stack != event.stack) block.site = site_of(event.stack);
    if (state == Block::State::mapping)
      sites_[block.site].makes_arenas = size == trace::arena_bytes;
    const Block added = block;  // Settling may move the table's entries.
    if (!evicted_.empty()) [[unlikely]] {
      settle_evicted(event, size, state);
    }
    add(event.address, added);
    ++totals_.allocations;
    update_peak(event.time);
  }

  void update_peak(std::uint64_t time) {
    high_bytes_ = std::max(high_bytes_, totals_.live.bytes);
    if (totals_.live.bytes <= peak_.bytes || !follows_peak_) return;
    peak_ = totals_.live;
    peak_time_ = time;
    allocations_at_peak_ = totals_.allocations;
    ++peak_number_;
  }

  std::uint32_t site_of(StackId stack) {
    const std::size_t page = row(stack) / site_page_rows;
    if (page >= site_rows_.size()) site_rows_.resize(page + 1);
    if (site_rows_[page].empty()) site_rows_[page].resize(site_page_rows);
    std::uint32_t& site = site_rows_[page][row(stack) % site_page_rows];
    if (site == 0 && stack != StackId::none) {
      site = static_cast<std::uint32_t>(sites_.size());
      sites_.emplace_back().stack = stack;
    }
    return site;
  }

  [[nodiscard]] bool was_live_at_peak(const Block& block) const {
    return age_of(block) >= totals_.allocations - allocations_at_peak_;
  }

  Site& changing(const Block& block) {
    Site& site = sites_[block.site];
    if (site.save(peak_number_)) site.freed_in = {};
    if (site.level == 0) [[unlikely]] {
      levels_.push_back({block.site, site.live, site.live});
      site.level = static_cast<std::uint32_t>(levels_.size());
    }
    return site;
  }

  void add(Address address, const Block& block) {
    changing(block).live += {1, block.size};
    totals_.live += {1, block.size};
    if (block.state == Block::State::mapping) mapped_bytes_ += block.size;
    if (listener_) [[unlikely]] {
      listener_(true, address, block.size, stack_of(block));
    }
  }

  void subtract(Address address, const Block& block) {
    Site& site = changing(block);
    site.live -= {1, block.size};
    Usage& low = levels_[site.level - 1].low;
    low = {std::min(low.blocks, site.live.blocks), std::min(low.bytes, site.live.bytes)};
    totals_.live -= {1, block.size};
    low_bytes_ = std::min(low_bytes_, totals_.live.bytes);
    if (block.tag != 0) [[unlikely]] {
      Tally& tally = tags_[block.tag].tally;
      tally.save(peak_number_);
      tally.live -= {1, block.size};
    }
    if (block.state == Block::State::mapping) mapped_bytes_ -= block.size;
    if (listener_) [[unlikely]] {
      listener_(false, address, block.size, stack_of(block));
    }
  }

  bool set_aside_empty(Address address);
  void expect_free(Address address);
  void free_unknown(const trace::Event& event, const Block* block, bool vouched);
  void settle_evicted(const trace::Event& event, std::uint64_t size, Block::State state);
  void cut_mapping(const PlacedBlock& mapping, Address address, std::uint64_t size);
  [[nodiscard]] std::vector<Portion> portions(bool at_peak) const;
  void note_phase(const Block& block, std::uint64_t phase);
  void report(const Fault& fault);
  [[nodiscard]] bool judges() const { return coverage_ != Coverage::patchy && !paused_; }

  BlockTable table_;
  /// By stack. Stacks are numbered as they first occur, so neighbours in time are neighbours here.
  static constexpr std::size_t site_page_rows = 4096;
  std::vector<std::vector<std::uint32_t>> site_rows_;
  /// Row 0 is the site of blocks without a stack, and of new entries in the table.
  std::vector<Site> sites_{1};
  PoolTotals totals_;
  Usage peak_;
  std::uint64_t peak_time_ = 0;
  std::uint64_t peak_number_ = 1;
  std::uint64_t allocations_at_peak_ = 0;
  bool follows_peak_ = true;
  Tags tags_;
  // Of the period that is under way.
  std::vector<Level> levels_;
  std::uint64_t low_bytes_ = 0;
  std::uint64_t high_bytes_ = 0;
  Period ended_period_;
  std::uint64_t mapped_bytes_ = 0;
  std::vector<PlacedBlock> evicted_;
  /// Addresses of overlapped blocks. Their owners will free them, and that is no second fault.
  std::unordered_map<Address, std::uint32_t> displaced_;
  Coverage coverage_;
  bool paused_ = false;
  std::optional<Ending> end_;
  std::vector<Fault> faults_;
  std::map<std::tuple<FindingKind, StackId, std::optional<StackId>, std::optional<StackId>>,
           std::size_t>
      fault_rows_;
  std::uint64_t unmatched_frees_ = 0;
  Usage forgotten_;
  std::map<StackId, Usage> taken_by_reset_;
  BlockListener listener_;
};

}  // namespace accelscope::memory
