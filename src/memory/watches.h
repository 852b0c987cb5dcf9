#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "memory/pool.h"
#include "memory/summary.h"
#include "symbols/origins.h"

namespace accelscope::memory {

/// The changes to watched memory, less those after its block was freed. The recorder cannot tell
/// that for every pool, since most frees come without a size.
class Watches {
 public:
  void add(std::span<Pool* const> pools, const trace::Event& event);

  /// The ledger has forgotten its blocks, though they may live on.
  void forget_blocks();

  void add_to(ProcessSummary& summary, const symbols::Origins& origins) const;

 private:
  friend struct Carrier;

  struct Home {
    const Pool* pool;
    Address address;
    std::uint32_t birth;
  };

  struct Watch {
    Address address = 0;
    StringId name = StringId::none;
    StackId stack = StackId::none;
    const Pool* pool = nullptr;  ///< That of the smallest block around it.
    std::vector<Home> homes;
  };

  /// The first of the changes that were alike.
  struct Change {
    Watch watch;
    StringId culprit = StringId::none;
    StackId stack = StackId::none;
    StackId intact_at = StackId::none;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    bool overlapped = false;
    std::uint64_t count = 0;
  };

  void begin(std::span<Pool* const> pools, const trace::Event& event);
  void add_change(const trace::Event& change, const trace::Event& extent);
  static Finding describe(const Change& change, const symbols::Origins& origins);

  std::map<std::uint32_t, Watch> watches_;
  std::map<std::uint32_t, trace::Event> unfinished_;  ///< Each thread's last `change`.
  std::vector<Change> changes_;
  std::map<std::tuple<StackId, StringId, StringId, StackId>, std::size_t> rows_;
};

}  // namespace accelscope::memory
