#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "check/driver.h"
#include "check/sink.h"

namespace accelscope::check {

/// The guarded blocks of one context, live and quarantined. One thread at a time may use it.
///
/// With few blocks, all are verified after each launch. With many, those that the arguments point
/// into are, and a few of the others in turn; every block is verified before it goes.
class GuardedBlocks {
 public:
  struct Entry {
    Guard guard;
    bool host_writes = false;                   ///< Managed or shared virtual memory.
    bool stands_aside = false;                  ///< Another process has it too, or it may be gone.
    std::function<void(Address base)> release;  ///< Set once the program has freed it.
    std::uint64_t clean_at = 0;                 ///< The context's count of launches then.

    [[nodiscard]] bool is_freed() const { return static_cast<bool>(release); }
  };

  explicit GuardedBlocks(Sink& sink) : sink_(sink) {}

  void add(Guard guard, bool host_writes);

  /// Zones included.
  [[nodiscard]] Entry* containing(Address address);

  /// Holds a block back until the quarantine is full. Without `device` nothing is verified, and
  /// unless `may_release`, nothing leaves.
  void quarantine(Entry& entry, std::function<void(Address)> release, DeviceBytes* device,
                  bool may_release);

  /// False if it was empty.
  bool empty_quarantine(DeviceBytes* device);

  /// Forgets the blocks in `range`, without releasing them.
  void forget(Range range);

  /// `pointers` are all that the kernel is given, if that is known. False if nothing is guarded.
  bool before_launch(DeviceBytes& device, const std::optional<std::vector<Address>>& pointers);

  /// Returns the addresses of the blocks that were written; nothing if a read failed.
  std::optional<std::set<Address>> after_launch(DeviceBytes& device, const Launch& launch);

  /// Work ran that nothing was verified after. With `excused`, what it did is not to be reported.
  void miss_launch(bool excused);

  /// The launch was refused, so nothing ran.
  void cancel_launch() { watched_.clear(); }

  /// A copy that has been reported is about to write `range`.
  void excuse(Range range);

  void verify_all(DeviceBytes& device);

  /// For when the blocks may be gone: only their addresses are still of use.
  void abandon();

  /// What the device would have free, but for the zones and the quarantine.
  [[nodiscard]] std::uint64_t hidden_bytes() const { return zone_bytes_ + quarantined_bytes_; }

 private:
  using Entries = std::map<Address, Entry>;

  Entries::iterator erase(Entries::iterator entry);
  void release_oldest(DeviceBytes* device);
  void catch_up(DeviceBytes& device, const std::vector<Entry*>& entries);
  void report_unclaimed(std::vector<Damage> found, bool host_writes);
  std::vector<Entry*> others_in_turn();

  Sink& sink_;
  Entries entries_;  ///< By the allocation's own address.
  std::deque<Address> quarantine_;
  std::set<Address> unarmed_;
  std::vector<Entry*> watched_;  ///< Of the launch in progress.
  Address turn_ = 0;
  std::uint64_t launches_ = 0;
  std::uint64_t excused_at_ = 0;
  std::uint64_t zone_bytes_ = 0;
  std::uint64_t quarantined_bytes_ = 0;
};

}  // namespace accelscope::check
