#include "kernel/executor/memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <iterator>

namespace accelscope::kernel {
namespace {

constexpr std::uint64_t granule = std::uint64_t{1} << 21U;
constexpr std::uint64_t most_reserved = std::uint64_t{1} << 42U;
constexpr std::size_t quarantine_length = 8192;

/// The recorder would count the C library's `mmap` as the program's host memory.
void* reserve(std::uint64_t bytes, int protection) {
  return reinterpret_cast<void*>(syscall(SYS_mmap, nullptr, bytes, protection,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

void advise(Address start, std::uint64_t bytes, int advice) {
  syscall(SYS_madvise, start, bytes, advice);
}

std::uint64_t slot_bytes_for(std::uint64_t bytes) {
  return std::bit_ceil(std::max(granule, 3 * bytes));
}

/// A GPU's `malloc` takes about this much more for each block.
constexpr std::uint64_t heap_overhead = 64;

bool counts_as_used(Space space) { return space == Space::global || space == Space::managed; }

}  // namespace

Memory::Memory()
    : capacity_(static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))) {
  static_assert(granule == std::uint64_t{1} << granule_shift);
  for (std::uint64_t bytes = most_reserved; bytes > granule; bytes /= 2) {
    void* start = reserve(bytes, PROT_NONE);
    if (start == MAP_FAILED) continue;
    void* owners = reserve(bytes / granule * sizeof(Address), PROT_READ | PROT_WRITE);
    if (owners == MAP_FAILED) return;
    owners_ = static_cast<Allocation**>(owners);
    start_ = (reinterpret_cast<Address>(start) + granule - 1) & ~(granule - 1);
    reserved_ = bytes - granule;
    // Or a block of 4 bytes would take a huge page.
    advise(start_, reserved_, MADV_NOHUGEPAGE);
    return;
  }
}

Address Memory::take_slot(std::uint64_t bytes) {
  std::vector<Address>& spare = free_slots_[bytes];
  while (spare.empty() && bytes > reserved_ - opened_ && !quarantine_.empty()) {
    forget(*quarantine_.front());
    quarantine_.pop_front();
  }
  if (!spare.empty()) {
    const Address slot = spare.back();
    spare.pop_back();
    return slot;
  }
  const Address slot = start_ + opened_;
  if (bytes > reserved_ - opened_ ||
      syscall(SYS_mprotect, slot, bytes, PROT_READ | PROT_WRITE) != 0) {
    return 0;
  }
  if (bytes >= 16 * granule) advise(slot, bytes, MADV_HUGEPAGE);
  opened_ += bytes;
  return slot;
}

void Memory::set_owner(Address slot, std::uint64_t bytes, Allocation* owner) {
  std::fill_n(owners_ + ((slot - start_) / granule), bytes / granule, owner);
}

Allocation* Memory::allocate(std::uint64_t bytes, Space space) {
  const std::lock_guard lock(mutex_);
  if (bytes > capacity_ - used_bytes_) return nullptr;
  if (space == Space::heap && heap_bytes_ + bytes + heap_overhead > heap_limit_) return nullptr;
  const std::uint64_t slot_bytes = slot_bytes_for(bytes);
  const Address slot = take_slot(slot_bytes);
  if (slot == 0) return nullptr;

  // Equal offsets would put all buffers into the same few sets of the caches.
  const std::uint64_t stagger = ++allocations_ % 61 * 512;
  auto allocation = std::make_unique<Allocation>();
  allocation->space = space;
  check::access::Buffer& buffer = allocation->buffer;
  buffer.base = slot + ((slot_bytes - bytes) / 2 / 512 * 512) + stagger;
  buffer.size = bytes;
  buffer.contents = allocation->data();
  if (space == Space::global || space == Space::heap) buffer.written.forget(bytes);
  if (counts_as_used(space)) used_bytes_ += bytes;
  if (space == Space::heap) heap_bytes_ += bytes + heap_overhead;

  Allocation* made = allocation.get();
  set_owner(slot, slot_bytes, made);
  held_.emplace(made, Held{std::move(allocation), slot});
  return made;
}

void Memory::forget(Allocation& allocation) {
  const auto held = held_.find(&allocation);
  const std::uint64_t slot_bytes = slot_bytes_for(allocation.buffer.size);
  set_owner(held->second.slot, slot_bytes, nullptr);
  free_slots_[slot_bytes].push_back(held->second.slot);
  forgotten_.push_back(std::move(held->second.allocation));
  held_.erase(held);
}

void Memory::sweep() {
  const std::lock_guard lock(mutex_);
  forgotten_.clear();
}

void Memory::free(Allocation& allocation) {
  const std::lock_guard lock(mutex_);
  allocation.buffer.freed = true;
  allocation.buffer.written.mark_all();
  if (counts_as_used(allocation.space)) used_bytes_ -= allocation.buffer.size;
  if (allocation.space == Space::heap) heap_bytes_ -= allocation.buffer.size + heap_overhead;
  advise(held_.at(&allocation).slot, slot_bytes_for(allocation.buffer.size), MADV_DONTNEED);
  quarantine_.push_back(&allocation);
  while (quarantine_.size() > quarantine_length) {
    forget(*quarantine_.front());
    quarantine_.pop_front();
  }
}

void Memory::give_back(Allocation& allocation) {
  const std::lock_guard lock(mutex_);
  forget(allocation);
}

Allocation* Memory::adopt(Address base, std::uint64_t bytes, Space space, std::uint64_t margin) {
  const std::lock_guard lock(mutex_);
  const auto after = adopted_.lower_bound(base + std::max<std::uint64_t>(bytes, 1));
  if (base - start_ < reserved_) return nullptr;
  if (after != adopted_.begin()) {
    const check::access::Buffer& before = std::prev(after)->second->buffer;
    if (before.base == base || before.base + before.size > base) return nullptr;
  }
  Allocation& allocation = *(adopted_[base - margin] = std::make_unique<Allocation>());
  allocation.space = space;
  allocation.buffer.base = base;
  allocation.buffer.size = bytes;
  allocation.buffer.contents = allocation.data();
  return &allocation;
}

void Memory::disown(const Allocation& allocation) {
  const std::lock_guard lock(mutex_);
  adopted_.erase(Address{allocation.buffer.base});
}

Allocation* Memory::adopted_owner_of(Address address) const {
  const auto after = adopted_.upper_bound(address);
  if (after == adopted_.begin()) return nullptr;
  const auto& [start, before] = *std::prev(after);
  const std::uint64_t margin = before->buffer.base - start;
  return address - start <= before->buffer.size + (2 * margin) ? before.get() : nullptr;
}

std::vector<Allocation*> Memory::live_allocations() {
  const std::lock_guard lock(mutex_);
  std::vector<Allocation*> live;
  for (const auto& [key, held] : held_) {
    if (!key->buffer.freed) live.push_back(held.allocation.get());
  }
  std::ranges::sort(live, {}, [](const Allocation* each) { return each->buffer.base; });
  return live;
}

}  // namespace accelscope::kernel
