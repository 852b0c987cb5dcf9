#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "kernel/ascendc/faults.h"

namespace accelscope::kernel::ascendc {

/// A stretch of UB or L1 that the program has set aside. Several may overlap.
struct ChipBuffer {
  Store store = Store::ub;
  Allocation* whole = nullptr;
  std::size_t part_index = 0;
  Site* freed_at = nullptr;  ///< Of a queue's, while it is back in the queue's hands.

  [[nodiscard]] Allocation& part() const { return whole->parts[part_index]; }
};

/// A core's UB and L1, and who has which part of them.
class ChipMemory {
 public:
  explicit ChipMemory(Worker& worker) : worker_(worker) {}

  /// Each returns a buffer's number, and ends the launch if there is no room.
  std::uint32_t place(Site& site, Maker maker, Store store, std::uint64_t address,
                      std::uint64_t bytes);
  std::uint32_t take(Site& site, Maker maker, std::uint32_t pool, std::uint64_t bytes);

  /// With `shared`, it has the same memory as that pool.
  std::uint32_t add_pool(Site& site, std::uint32_t parent, std::uint64_t bytes,
                         const std::uint32_t* shared);
  void reset_pool(std::uint32_t pool);

  /// Null for the number that a tensor has until it is given a buffer.
  [[nodiscard]] ChipBuffer* find(std::uint32_t number) {
    return number - 1 < buffers_.size() ? &buffers_[number - 1] : nullptr;
  }
  /// Ends the launch for that number.
  ChipBuffer& at(Site& site, std::uint32_t number);

 private:
  struct Pool {
    Store store;
    std::uint64_t address;
    std::uint64_t bytes;
    std::uint64_t used = 0;
    Site* made_at = nullptr;
  };

  Pool& pool_at(Site& site, std::uint32_t number);
  std::uint64_t claim(Site& site, Pool& pool, std::uint64_t bytes);

  Worker& worker_;
  std::array<Allocation*, 2> stores_{};
  std::vector<Pool> pools_{{Store::ub, 0, ub_bytes}, {Store::l1, 0, l1_bytes}};
  std::vector<ChipBuffer> buffers_;
  /// A loop may name the same buffer any number of times.
  std::map<std::tuple<Site*, Store, std::uint64_t, std::uint64_t>, std::uint32_t> numbers_;
};

}  // namespace accelscope::kernel::ascendc
