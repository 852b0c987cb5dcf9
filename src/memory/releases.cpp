#include "memory/releases.h"

#include <algorithm>
#include <utility>

namespace accelscope::memory {
namespace {

using trace::Event;
using trace::Outcome;

/// Far more than there are threads. Only a damaged trace gets here.
constexpr std::size_t max_pending = 4096;

const Block* block_at(const Pool& pool, Address address) {
  return pool.ledger.table().find(address);
}

bool is_live_in(const Pool& pool, Address address) {
  const Block* block = block_at(pool, address);
  return block != nullptr && block->is_live();
}

Fault fault_on_live_block(FindingKind kind, const Pool& pool, const Event& release) {
  const Block& block = *block_at(pool, release.address);
  return {.kind = kind,
          .stack = release.stack,
          .allocated_by = pool.ledger.stack_of(block),
          .address = release.address,
          .block_address = release.address,
          .block_size = block.size};
}

}  // namespace

void Releases::add_pool(Pool& pool) {
  if (!pool.info.family.empty()) families_[pool.info.family].push_back(&pool);
}

/// The guess itself, or else the same pool on another device, or else any of the family.
template <class Test>
Pool* Releases::find_pool(Pool& guess, Test test) {
  if (test(guess)) return &guess;
  Pool* found = nullptr;
  for (Pool* each : family_of(guess)) {
    if (!test(*each)) continue;
    if (each->info.name == guess.info.name) return each;
    found = each;
  }
  return found;
}

void Releases::begin(Pool& guess, const Event& release) {
  if (pending_.size() == max_pending) settle_all();
  pending_.push_back({&guess, release});
}

void Releases::conclude(const Event& outcome) {
  const auto found = std::ranges::find_if(pending_, [&](const Pending& each) {
    return each.release.thread == outcome.thread && each.release.address == outcome.address;
  });
  if (found == pending_.end()) return;
  const Pending pending = *found;
  pending_.erase(found);
  settle(pending, static_cast<Outcome>(outcome.value));
}

void Releases::settle_in_the_way(const Pool& pool, const Event& acquisition) {
  const bool is_handle = acquisition.kind == trace::EventKind::create;
  const auto is_in_the_way = [&](const Pending& each) {
    const Address address = each.release.address;
    if (each.guess->info.family != pool.info.family) return false;
    // Releasing a view may free any other handle.
    if (is_handle) return (address & trace::handle_bit) != 0;
    const Block* block = block_at(pool, address);
    return address - acquisition.address < std::max<std::uint64_t>(acquisition.value, 1) ||
           (block != nullptr && acquisition.address - address < block->span());
  };
  for (const Pending& each : std::exchange(pending_, {})) {
    if (is_in_the_way(each)) {
      settle(each, Outcome::vouched);
    } else {
      pending_.push_back(each);
    }
  }
}

void Releases::settle_all() {
  for (const Pending& each : std::exchange(pending_, {})) settle(each, Outcome::done);
}

void Releases::settle(const Pending& pending, Outcome outcome) {
  Pool& guess = *pending.guess;
  const Event& release = pending.release;
  const Address address = release.address;
  Pool* home = find_pool(guess, [&](const Pool& each) { return is_live_in(each, address); });
  if (home == nullptr) {
    if (outcome == Outcome::trusted) return;
    Pool* known = find_pool(guess, [&](const Pool& each) {
      return each.ledger.table().containing(address) != nullptr;
    });
    (known != nullptr ? *known : guess).ledger.free(release, outcome == Outcome::vouched);
    return;
  }
  const auto shared = handles_.find(address);
  if (shared != handles_.end() && shared->second.references == 0) {
    Fault fault = fault_on_live_block(FindingKind::double_free, *home, release);
    fault.freed_by = shared->second.released_by;
    home->ledger.accuse(fault);
  } else if (outcome != Outcome::refused) {
    drop_reference(*home, release);
  } else if (home != &guess && block_at(guess, address) != nullptr) {
    // It was meant for this device's block. Another device only happens to use the same address.
    guess.ledger.free(release);
  } else if (home->info.name != guess.info.name && home->info.is_drivers()) {
    Fault fault = fault_on_live_block(FindingKind::invalid_free, *home, release);
    fault.wrong_call = true;
    home->ledger.accuse(fault);
  }
}

void Releases::drop_reference(Pool& pool, const Event& release) {
  if (const auto shared = handles_.find(release.address); shared != handles_.end()) {
    Handle& handle = shared->second;
    handle.released_by = release.stack;
    if (--handle.references != 0 || handle.attachments != 0) return;
    handles_.erase(shared);
  }
  free_with_parents(pool, release);
}

void Releases::free_with_parents(Pool& pool, Event free) {
  for (Pool* owner = &pool; owner != nullptr;) {
    owner->ledger.free(free);
    if ((free.address & trace::handle_bit) == 0) return;
    const auto attachment = attachments_.extract(free.address);
    if (!attachment) return;
    free.address = attachment.mapped().handle;
    if (const auto parent = handles_.find(free.address); parent != handles_.end()) {
      free.stack = parent->second.released_by;
    }
    owner = drop_attachment(free.address);
  }
}

/// The handle's pool, if nothing keeps the handle any more.
Pool* Releases::drop_attachment(Address handle) {
  const auto shared = handles_.find(handle);
  if (shared == handles_.end() || shared->second.attachments == 0) return nullptr;
  if (--shared->second.attachments != 0 || shared->second.references != 0) return nullptr;
  return handles_.extract(shared).mapped().pool;
}

Releases::Handle* Releases::share(Pool& guess, Address handle) {
  Pool* home = find_pool(guess, [&](const Pool& each) { return is_live_in(each, handle); });
  return home == nullptr ? nullptr : &handles_.try_emplace(handle, home).first->second;
}

void Releases::retain(Pool& guess, Address handle) {
  if (Handle* shared = share(guess, handle)) ++shared->references;
}

void Releases::attach(Pool& guess, const Event& event) {
  detach({.address = event.address, .value = 1});
  if (Handle* shared = share(guess, event.value)) {
    ++shared->attachments;
    attachments_[event.address] = {event.value, event.stack};
  }
}

void Releases::detach(const Event& event) {
  for (auto at = attachments_.lower_bound(event.address);
       at != attachments_.end() && at->first - event.address < event.value;
       at = attachments_.lower_bound(event.address)) {
    const Address handle = attachments_.extract(at).mapped().handle;
    const auto shared = handles_.find(handle);
    const StackId by = shared == handles_.end() ? StackId::none : shared->second.released_by;
    if (Pool* pool = drop_attachment(handle)) {
      free_with_parents(*pool, {.address = handle, .stack = by});
    }
  }
}

void Releases::name_keepers() {
  for (const auto& [address, attachment] : attachments_) {
    const auto shared = handles_.find(attachment.handle);
    if (shared == handles_.end() || shared->second.references != 0) continue;
    Pool& pool = *shared->second.pool;
    if (const Block* block = block_at(pool, attachment.handle)) {
      pool.kept_by[pool.ledger.stack_of(*block)] = attachment.stack;
    }
  }
}

void Releases::clear() {
  pending_.clear();
  handles_.clear();
  attachments_.clear();
}

}  // namespace accelscope::memory
