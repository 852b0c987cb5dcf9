#include "device_memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace fakes {
namespace {

constexpr Address preferred_base = 0x1240'0000'0000;
constexpr std::size_t span = std::size_t{4} << 30U;
constexpr std::size_t default_capacity = std::size_t{1} << 30U;
constexpr std::size_t alignment = 512;

}  // namespace

DeviceMemory& DeviceMemory::instance() {
  // Never destroyed: programs free device memory from their own exit handlers.
  static auto* const memory = new DeviceMemory;
  return *memory;
}

DeviceMemory::DeviceMemory() : same_addresses_(std::getenv("FAKE_SAME_ADDRESSES") != nullptr) {
  const char* bytes = std::getenv("FAKE_DEVICE_BYTES");
  capacity_ = bytes != nullptr ? std::strtoull(bytes, nullptr, 0) : default_capacity;
  // Not through libc, where it would be seen as the program's host memory.
  const long mapped =
      syscall(SYS_mmap, preferred_base, span * blocks_.size(), PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (mapped == -1) {
    std::perror("the stand-in driver's memory");
    std::abort();
  }
  base_ = mapped;
}

bool DeviceMemory::charge(int device, std::size_t size) {
  if (size > capacity_ - used_[device]) return false;
  used_[device] += size;
  return true;
}

Address DeviceMemory::place(Block block) {
  const std::lock_guard lock(mutex_);
  if (block.size > span) return 0;
  const Address start = base_ + span * (same_addresses_ && block.device != host ? 0 : block.device);
  std::vector<Block>& blocks = blocks_[block.device];
  auto next = blocks.begin();
  for (block.address = start; next != blocks.end() && next->address - block.address < block.size;
       ++next) {
    block.address = round_up(next->address + next->size, alignment);
  }
  if (block.address + block.size > start + span) return 0;
  if (!block.is_reservation && !charge(block.device, block.size)) return 0;
  blocks.insert(next, block);
  return block.address;
}

std::optional<Block> DeviceMemory::containing(Address address, int current_device) {
  const std::lock_guard lock(mutex_);
  const Address region = (address - base_) / span;
  if (region >= blocks_.size()) return std::nullopt;
  const std::vector<Block>& blocks =
      blocks_[same_addresses_ && region == 0 ? current_device : region];
  const auto after = std::ranges::upper_bound(blocks, address, {}, &Block::address);
  if (after == blocks.begin() || address - after[-1].address >= after[-1].size) return std::nullopt;
  return after[-1];
}

bool DeviceMemory::remove(Address address, int device, bool is_reservation) {
  const std::lock_guard lock(mutex_);
  std::vector<Block>& blocks = blocks_[device];
  const auto block = std::ranges::lower_bound(blocks, address, {}, &Block::address);
  if (block == blocks.end() || block->address != address) return false;
  if (block->is_reservation != is_reservation) return false;
  if (!is_reservation) used_[device] -= block->size;
  blocks.erase(block);
  return true;
}

bool DeviceMemory::free(Address address, int device) { return remove(address, device, false); }
bool DeviceMemory::unreserve(Address address) { return remove(address, 0, true); }

void DeviceMemory::free_all(int device) {
  const std::lock_guard lock(mutex_);
  std::erase_if(blocks_[device], [&](const Block& block) {
    if (!block.is_reservation) used_[device] -= block.size;
    return !block.is_reservation;
  });
}

Handle DeviceMemory::create(int device, std::size_t size) {
  const std::lock_guard lock(mutex_);
  if (!charge(device, size)) return 0;
  // Handles look like the first device's addresses, so that a tool which mixes them up is caught.
  Handle handle = base_;
  while (physical_.contains(handle)) handle += alignment;
  physical_[handle] = {device, size};
  return handle;
}

Handle DeviceMemory::retain_mapped_at(Address address) {
  const std::lock_guard lock(mutex_);
  const auto mapping = mappings_.find(address);
  if (mapping == mappings_.end()) return 0;
  ++physical_[mapping->second].references;
  return mapping->second;
}

void DeviceMemory::drop_if_unused(Handle handle) {
  const Physical& physical = physical_[handle];
  if (physical.references != 0 || physical.mappings != 0) return;
  used_[physical.device] -= physical.size;
  physical_.erase(handle);
}

bool DeviceMemory::release(Handle handle) {
  const std::lock_guard lock(mutex_);
  const auto found = physical_.find(handle);
  if (found == physical_.end() || found->second.references == 0) return false;
  --found->second.references;
  drop_if_unused(handle);
  return true;
}

bool DeviceMemory::map(Address address, Handle handle) {
  const std::optional<Block> range = containing(address, 0);
  const std::lock_guard lock(mutex_);
  const auto found = physical_.find(handle);
  if (!range || !range->is_reservation || found == physical_.end()) return false;
  if (!mappings_.emplace(address, handle).second) return false;
  ++found->second.mappings;
  return true;
}

bool DeviceMemory::unmap(Address address, std::size_t size) {
  const std::lock_guard lock(mutex_);
  const auto first = mappings_.lower_bound(address);
  const auto last = mappings_.lower_bound(address + size);
  if (first == last) return false;
  for (auto mapping = first; mapping != last; ++mapping) {
    --physical_[mapping->second].mappings;
    drop_if_unused(mapping->second);
  }
  mappings_.erase(first, last);
  return true;
}

bool DeviceMemory::pin(Address address) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(pinned_, address) != 0) return false;
  pinned_.push_back(address);
  return true;
}

bool DeviceMemory::unpin(Address address) {
  const std::lock_guard lock(mutex_);
  return std::erase(pinned_, address) != 0;
}

std::size_t DeviceMemory::used(int device) {
  const std::lock_guard lock(mutex_);
  return used_[device];
}

}  // namespace fakes
