#pragma once

// The device's address space.
//
// Each allocation lies in the middle of a slot of its own, with at least its own size of nothing on
// either side. A table with an entry for each granule names the owner of any address in a slot. So
// a pointer that has strayed still leads to its allocation, and never to a neighbour.

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "kernel/executor/allocation.h"

namespace accelscope::kernel {

/// The cores of a launch may call it at once.
class Memory {
 public:
  Memory();

  /// Its bytes are unwritten, unless the host can write them. Null if there is no room.
  Allocation* allocate(std::uint64_t bytes, Space space);
  /// It stays known as freed until many more have been.
  void free(Allocation& allocation);
  /// For a block's memory, which no pointer outlives.
  void give_back(Allocation& allocation);

  /// Ends the allocations that have lost their addresses, which a launch may still have known.
  void sweep();

  /// For memory that lies elsewhere. Null if it overlaps what is known. Not during a launch.
  /// It also owns the `margin` on both sides.
  Allocation* adopt(Address base, std::uint64_t bytes, Space space, std::uint64_t margin = 0);
  void disown(const Allocation& allocation);

  [[nodiscard]] Allocation* owner_of(Address address) const {
    const std::uint64_t offset = address - start_;
    return offset < reserved_ ? owners_[offset >> granule_shift] : adopted_owner_of(address);
  }

  void limit_heap(std::uint64_t bytes) { heap_limit_ = bytes; }

  [[nodiscard]] std::vector<Allocation*> live_allocations();
  [[nodiscard]] std::uint64_t used_bytes() const { return used_bytes_; }

 private:
  static constexpr std::uint32_t granule_shift = 21;

  [[nodiscard]] Allocation* adopted_owner_of(Address address) const;
  [[nodiscard]] Address take_slot(std::uint64_t bytes);
  void set_owner(Address slot, std::uint64_t bytes, Allocation* owner);
  void forget(Allocation& allocation);

  struct Held {
    std::unique_ptr<Allocation> allocation;
    Address slot;
  };

  std::mutex mutex_;
  Address start_ = 0;
  std::uint64_t reserved_ = 0;
  std::uint64_t opened_ = 0;
  Allocation** owners_ = nullptr;
  std::uint64_t capacity_;
  std::uint64_t used_bytes_ = 0;
  std::uint64_t heap_limit_ = std::uint64_t{8} << 20U;
  std::uint64_t heap_bytes_ = 0;
  std::uint64_t allocations_ = 0;

  std::unordered_map<const Allocation*, Held> held_;
  std::deque<Allocation*> quarantine_;
  std::vector<std::unique_ptr<Allocation>> forgotten_;
  std::map<std::uint64_t, std::vector<Address>> free_slots_;  ///< By size.
  std::map<Address, std::unique_ptr<Allocation>> adopted_;    ///< By the start of their margins.
};

}  // namespace accelscope::kernel
