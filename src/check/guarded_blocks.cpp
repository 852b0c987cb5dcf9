#include "check/guarded_blocks.h"

#include <algorithm>
#include <utility>

namespace accelscope::check {
namespace {

constexpr std::size_t few_blocks = 64;
constexpr std::size_t blocks_in_turn = 16;

/// How much of a freed block is watched, and how much once a kernel is given a pointer to it.
constexpr std::uint64_t poison_bytes = std::uint64_t{64} << 10U;
constexpr std::uint64_t suspect_poison_bytes = quarantine_bytes;

}  // namespace

void GuardedBlocks::add(Guard guard, bool host_writes) {
  const Layout layout = guard.layout();
  zone_bytes_ += layout.front + layout.back;
  entries_.emplace(layout.base, Entry{std::move(guard), host_writes});
  unarmed_.insert(layout.base);
}

GuardedBlocks::Entry* GuardedBlocks::containing(Address address) {
  const auto after = entries_.upper_bound(address);
  if (after == entries_.begin()) return nullptr;
  Entry& entry = std::prev(after)->second;
  return entry.guard.layout().whole().contains(address) ? &entry : nullptr;
}

GuardedBlocks::Entries::iterator GuardedBlocks::erase(Entries::iterator entry) {
  const Layout& layout = entry->second.guard.layout();
  zone_bytes_ -= layout.front + layout.back;
  if (entry->second.is_freed()) {
    quarantined_bytes_ -= layout.bytes;
    quarantine_.erase(std::ranges::find(quarantine_, layout.base));
  }
  unarmed_.erase(layout.base);
  if (!watched_.empty()) std::erase(watched_, &entry->second);
  return entries_.erase(entry);
}

void GuardedBlocks::forget(Range range) {
  if (const Entry* first = containing(range.start))
    range = Range::between(first->guard.layout().base, range.end());
  for (auto entry = entries_.lower_bound(range.start);
       entry != entries_.end() && entry->first < range.end();) {
    entry = erase(entry);
  }
}

void GuardedBlocks::quarantine(Entry& entry, std::function<void(Address)> release,
                               DeviceBytes* device, bool may_release) {
  if (device != nullptr) catch_up(*device, {&entry});
  const Layout layout = entry.guard.layout();
  entry.release = std::move(release);
  quarantined_bytes_ += layout.bytes;
  // A huge one would push out all the others.
  const bool passes_through = layout.bytes > quarantine_bytes;
  passes_through ? quarantine_.push_front(layout.base) : quarantine_.push_back(layout.base);
  unarmed_.insert(layout.base);
  if (!may_release) return;
  if (passes_through) release_oldest(nullptr);
  while (quarantined_bytes_ > quarantine_bytes || quarantine_.size() > quarantine_blocks)
    release_oldest(device);
}

void GuardedBlocks::release_oldest(DeviceBytes* device) {
  const auto oldest = entries_.find(quarantine_.front());
  if (device != nullptr) catch_up(*device, {&oldest->second});
  oldest->second.release(oldest->first);
  erase(oldest);
}

bool GuardedBlocks::empty_quarantine(DeviceBytes* device) {
  const bool had_any = !quarantine_.empty();
  while (!quarantine_.empty()) release_oldest(device);
  return had_any;
}

void GuardedBlocks::report_unclaimed(std::vector<Damage> found, bool host_writes) {
  for (const Damage& damage : without_trampled(std::move(found))) {
    Fault fault = fault_of(damage, Deed{host_writes ? "the host or a kernel" : "a kernel", "wrote",
                                        damage.buffer.allocated});
    std::erase_if(fault.related, [](const RelatedPlace& each) { return each.role == "allocated"; });
    fault.details.emplace_back(
        "no launch that was given the buffer did it, so the line is where it was allocated");
    sink_.report(fault);
  }
}

/// Settles what happened to them since they were last verified, so that no later kernel is blamed.
void GuardedBlocks::catch_up(DeviceBytes& device, const std::vector<Entry*>& entries) {
  std::vector<Damage> found;
  bool host_writes = false;
  for (Entry* entry : entries) {
    if (entry->stands_aside) continue;
    const std::size_t before = found.size();
    if (entry->clean_at < excused_at_) {
      entry->guard.disarm();
      unarmed_.insert(entry->guard.layout().base);
    } else if (entry->clean_at != launches_ || entry->host_writes) {
      entry->guard.verify(device, found);
    }
    host_writes = host_writes || (entry->host_writes && found.size() != before);
    entry->clean_at = launches_;
  }
  report_unclaimed(std::move(found), host_writes);
}

std::vector<GuardedBlocks::Entry*> GuardedBlocks::others_in_turn() {
  std::vector<Entry*> chosen;
  auto next = entries_.upper_bound(turn_);
  while (chosen.size() < blocks_in_turn) {
    if (next == entries_.end()) next = entries_.begin();
    turn_ = next->first;
    chosen.push_back(&(next++)->second);
  }
  return chosen;
}

bool GuardedBlocks::before_launch(DeviceBytes& device,
                                  const std::optional<std::vector<Address>>& pointers) {
  std::set<Entry*> given;
  if (pointers) {
    for (const Address pointer : *pointers) given.insert(containing(pointer));
    given.erase(nullptr);
  }
  watched_.assign(given.begin(), given.end());
  if (!pointers || entries_.size() <= few_blocks) {
    watched_.clear();
    for (auto& [base, entry] : entries_) watched_.push_back(&entry);
  } else {
    catch_up(device, others_in_turn());
  }
  std::erase_if(watched_, [](const Entry* entry) { return entry->stands_aside; });
  catch_up(device, watched_);

  bool armed = true;
  for (const Address base : std::exchange(unarmed_, {})) {
    Entry& entry = entries_.at(base);
    entry.clean_at = launches_;
    if (entry.stands_aside || entry.guard.arm(device, entry.is_freed() ? poison_bytes : 0))
      continue;
    armed = false;
    unarmed_.insert(base);
  }
  for (Entry* entry : given) {
    if (entry->is_freed() && !entry->stands_aside) entry->guard.arm(device, suspect_poison_bytes);
  }
  if (!armed) sink_.note("some guard zones could not be written, and were not checked");
  return armed && !watched_.empty();
}

std::optional<std::set<Address>> GuardedBlocks::after_launch(DeviceBytes& device,
                                                             const Launch& launch) {
  ++launches_;
  std::vector<Damage> found;
  bool verified = true;
  for (Entry* entry : std::exchange(watched_, {})) {
    verified = verified && entry->guard.verify(device, found);
    if (verified) entry->clean_at = launches_;
  }
  // An overflow that leaves its zone goes on into a neighbour's, which may not have been watched.
  for (std::size_t index = 0; verified && index < found.size(); ++index) {
    const Damage damage = found[index];
    auto neighbour = entries_.find(damage.layout.base);
    if (damage.changed.end() == damage.layout.whole().bytes) {
      ++neighbour;
    } else if (damage.changed.start == 0 && neighbour != entries_.begin()) {
      --neighbour;
    }
    if (neighbour == entries_.end()) continue;
    Entry& entry = neighbour->second;
    if (entry.stands_aside || entry.clean_at == launches_ || entry.clean_at < excused_at_) continue;
    verified = entry.guard.verify(device, found);
    entry.clean_at = launches_;
  }
  std::set<Address> written;
  for (const Damage& damage : without_trampled(std::move(found))) {
    sink_.report(fault_of(damage, launch));
    written.insert(damage.layout.block().start);
  }
  return verified ? std::optional(written) : std::nullopt;
}

void GuardedBlocks::miss_launch(bool excused) {
  watched_.clear();
  ++launches_;
  if (excused) excused_at_ = launches_;
}

void GuardedBlocks::excuse(Range range) {
  const Entry* first = containing(range.start);
  for (auto each =
           entries_.lower_bound(first != nullptr ? first->guard.layout().base : range.start);
       each != entries_.end() && each->first < range.end(); ++each) {
    each->second.guard.disarm();
    unarmed_.insert(each->first);
  }
}

void GuardedBlocks::verify_all(DeviceBytes& device) {
  std::vector<Entry*> all;
  all.reserve(entries_.size());
  for (auto& [base, entry] : entries_) all.push_back(&entry);
  catch_up(device, all);
}

void GuardedBlocks::abandon() {
  while (!quarantine_.empty()) erase(entries_.find(quarantine_.front()));
  for (auto& [base, entry] : entries_) entry.stands_aside = true;
}

}  // namespace accelscope::check
